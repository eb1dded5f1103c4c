package files

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// On Windows we write nothing new under AppData. What the child of a packaged client, such as Claude Desktop, creates there
// lands in that package's private copy, where neither a terminal nor another package's Python finds it.

// DataDir returns the chosen directory as an absolute path, or the platform's own if chosen is empty. It creates nothing.
func DataDir(chosen string) (string, error) {
	dir, err := ExpandPath(chosen)
	if err != nil {
		return "", fmt.Errorf("--data-dir: %w", err)
	}
	if dir != "" {
		return filepath.Abs(dir)
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) && runtime.GOOS != "windows" {
		return filepath.Join(base, "amkernel"), nil
	}
	home, err := os.UserHomeDir()
	usual := filepath.Join(home, ".local", "share", "amkernel")
	if runtime.GOOS == "windows" && (err != nil || !holdsData(usual)) {
		if earlier := dataUnder(os.Getenv("LOCALAPPDATA")); earlier != "" {
			return earlier, nil
		}
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot find the data directory (%w); name one with --data-dir", err)
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "amkernel"), nil
	}
	return usual, nil
}

// dataUnder returns the directory in which an earlier release has stored data, by a path that every process can follow.
func dataUnder(localAppData string) string {
	if !filepath.IsAbs(localAppData) {
		return ""
	}
	plain, found := filepath.Join(localAppData, "amkernel"), ""
	packages, _ := os.ReadDir(filepath.Join(localAppData, "Packages"))
	for _, entry := range packages {
		private := filepath.Join(localAppData, "Packages", entry.Name(), "LocalCache", "Local", "amkernel")
		if strings.HasPrefix(entry.Name(), "Claude_") && holdsData(private) {
			found = private
		}
	}
	if holdsData(plain) && !Same(plain, found) { // inside the package, the plain path leads to the private copy
		return plain
	}
	return found
}

// holdsData does not count the unpacked Python side, which earlier releases cached in the same directory.
func holdsData(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !strings.HasPrefix(entry.Name(), "kernel-") })
}

// UserCacheDir is os.UserCacheDir, outside AppData.
func UserCacheDir() (string, error) {
	if runtime.GOOS != "windows" {
		return os.UserCacheDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache"), err
}

// TempDir is os.TempDir, outside AppData. It may not exist yet.
func TempDir() string {
	dir := os.TempDir()
	if runtime.GOOS == "windows" && strings.Contains(strings.ToLower(dir), `\appdata\`) {
		if cache, err := UserCacheDir(); err == nil {
			return filepath.Join(cache, "amkernel", "temp")
		}
	}
	return dir
}
