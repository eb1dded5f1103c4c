package interpreter

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func withoutWindow() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
