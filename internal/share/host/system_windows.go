package host

import (
	"errors"
	"net"
	"os"
	"syscall"
)

func supported() error { return errors.New("shared kernels are not available on Windows") }

func peerUser(int) (int, error)                   { return 0, supported() }
func tryLock(string) (*os.File, error)            { return nil, supported() }
func keepFromChildren(uintptr)                    {}
func isSocket(uintptr) bool                       { return false }
func sendFile(*net.UnixConn, *os.File) error      { return supported() }
func receiveFile(*net.UnixConn) (*os.File, error) { return nil, supported() }
func hasEnded(*net.UnixConn) bool                 { return true }
func readerLeaves(syscall.Conn, int) bool         { return false }
