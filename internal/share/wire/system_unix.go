//go:build unix

package wire

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// TryLock returns the locked file, or nil if another process holds the lock.
// The lock stays with the open file, so it can be handed to a child without a gap.
func TryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}

func KeepFromChildren(fd uintptr) { unix.CloseOnExec(int(fd)) }

func IsSocket(fd uintptr) bool {
	_, err := unix.Getsockname(int(fd))
	return err == nil
}

func SendFile(conn *net.UnixConn, file *os.File) error {
	_, _, err := conn.WriteMsgUnix([]byte{'\n'}, unix.UnixRights(int(file.Fd())), nil)
	return err
}

// ReceiveFile takes what sendFile sent, in a mode in which closing it ends a read.
func ReceiveFile(conn *net.UnixConn) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) > 0 {
			_ = unix.SetNonblock(fds[0], true)
			return os.NewFile(uintptr(fds[0]), "receipts"), nil
		}
	}
	return nil, errors.New("no descriptor came with the message")
}

// HasEnded reports whether the peer will send no more, even if nobody has read that far yet.
func HasEnded(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	ended := true
	if err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
			ended = n <= 0 && !errors.Is(err, unix.EAGAIN)
		})
	}
	return ended
}

// ReaderLeaves reports whether the reading end of out is closed, and if not, pauses for milliseconds.
func ReaderLeaves(out syscall.Conn, milliseconds int) (left bool) {
	if raw, err := out.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			// macOS reports a hang-up only with an event that was asked for, and room to write comes at once.
			fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			_, _ = unix.Poll(fds, 0)
			left = fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		})
	}
	if !left {
		time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	}
	return left
}

func Supported() error { return nil }
