package sandbox

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"amkernel/internal/system/files"
)

// compilePackage writes the bytecode of the Python side, once for each version
// of Python. A kernel cannot: unconfined kernels run from the same directory.
// It runs the bare interpreter, without the environment's start-up files, and
// never one that came with the workspace. Failure only makes starts slower.
func (s *Sandbox) compilePackage(launch Launch) {
	python := physical(launch.Python)
	found := libraries(filepath.Dir(filepath.Dir(python)), "os.py")
	if len(found) == 0 || within(python, physical(s.site.Workspace)) || s.grantedView().writable(python) {
		return
	}
	version, isCPython := strings.CutPrefix(filepath.Base(python), "python3.")
	compiled := filepath.Join(launch.Package, "__pycache__", "boot.cpython-3"+strings.TrimRight(version, "dt")+".pyc")
	if !isCPython || files.Exists(compiled) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, python, "-I", "-S", "-m", "compileall", "-q", launch.Package)
	command.Dir, command.Env = "/", []string{}
	_ = command.Run()
}
