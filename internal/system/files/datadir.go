package files

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// DataDir returns the chosen directory as an absolute path, or the platform's own if chosen is empty. It creates nothing.
func DataDir(chosen string) (string, error) {
	dir, err := ExpandPath(chosen)
	if err != nil {
		return "", fmt.Errorf("--data-dir: %w", err)
	}
	if dir != "" {
		return filepath.Abs(dir)
	}
	if base := platformBase(); filepath.IsAbs(base) {
		return filepath.Join(base, "amkernel"), nil
	}
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot find the data directory (%w); name one with --data-dir", err)
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "amkernel"), nil
	}
	return filepath.Join(home, ".local", "share", "amkernel"), nil
}

func platformBase() string {
	if runtime.GOOS == "windows" {
		return os.Getenv("LOCALAPPDATA")
	}
	return os.Getenv("XDG_DATA_HOME")
}
