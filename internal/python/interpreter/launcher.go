package interpreter

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"amkernel/internal/system/files"
)

// askLauncher asks Windows's py launcher where its default Python 3 is. It is the only process that a search may run.
func askLauncher(launcher string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, launcher, "-3", "-I", "-S", "-c", "import sys; sys.stdout.buffer.write(sys.executable.encode())")
	// Newer launchers would otherwise download a Python when none is installed.
	cmd.Env = append(os.Environ(), "PYTHON_MANAGER_AUTOMATIC_INSTALL=false")
	cmd.SysProcAttr = withoutWindow()
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the launcher knows no Python 3 (%w)", err)
	}
	path := strings.TrimSpace(string(output))
	if !files.Exists(path) {
		return "", fmt.Errorf("the launcher names %q, which does not exist", path)
	}
	return path, nil
}
