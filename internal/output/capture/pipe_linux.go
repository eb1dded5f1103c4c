package capture

import "golang.org/x/sys/unix"

const bytesWaiting = unix.TIOCINQ

func openPipe() (fds [2]int, err error) {
	err = unix.Pipe2(fds[:], unix.O_CLOEXEC)
	return fds, err
}

// enlarge asks for the largest pipe that needs no privilege, and returns the capacity.
func enlarge(fd int) int {
	capacity, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 1<<20)
	if err != nil {
		return readSize
	}
	return capacity
}
