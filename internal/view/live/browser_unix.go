//go:build unix

package live

import (
	"os/exec"
	"syscall"
)

// detach keeps the signal that ends our process group from closing the user's browser.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
