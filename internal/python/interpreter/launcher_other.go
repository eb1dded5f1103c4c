//go:build !windows

package interpreter

import "syscall"

func withoutWindow() *syscall.SysProcAttr { return nil }
