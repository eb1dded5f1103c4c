package capture

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const bytesWaiting = 0x4004667f // FIONREAD

func openPipe() (fds [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = unix.Pipe(fds[:]); err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}

// enlarge returns the capacity that a pipe starts with, which a program cannot change on macOS.
func enlarge(int) int { return 16 << 10 }
