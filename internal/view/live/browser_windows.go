package live

import (
	"os/exec"
	"syscall"
)

// detach keeps a Ctrl-C at our console from reaching the user's browser.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
