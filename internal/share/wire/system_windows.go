package wire

import (
	"errors"
	"net"
	"os"
	"syscall"
)

func Supported() error { return errors.New("shared kernels are not available on Windows") }

func peerUser(int) (int, error)                   { return 0, Supported() }
func TryLock(string) (*os.File, error)            { return nil, Supported() }
func KeepFromChildren(uintptr)                    {}
func IsSocket(uintptr) bool                       { return false }
func SendFile(*net.UnixConn, *os.File) error      { return Supported() }
func ReceiveFile(*net.UnixConn) (*os.File, error) { return nil, Supported() }
func HasEnded(*net.UnixConn) bool                 { return true }
func ReaderLeaves(syscall.Conn, int) bool         { return false }
