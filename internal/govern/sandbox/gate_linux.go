package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"amkernel/internal/govern/sandbox/gateway"
)

// The gateway's listener has to be made inside the sandbox's network, and served outside it. So the step before
// the keeper makes it, and hands it out through a gate: a socket that takes one connection, before Python runs.

const gateWait = time.Minute

// gatePath is short however deep the directory lies, as a socket's path must be.
func gatePath(dir int) string { return fmt.Sprintf("/proc/self/fd/%d/gate", dir) }

// openGate returns the directory of a new gate, and serves whatever comes through it until that sandbox ends.
func (s *Sandbox) openGate(v *view, kernel string) (string, error) {
	temp, err := s.site.TempDir()
	if err != nil {
		return "", err
	}
	path, err := os.MkdirTemp(temp, "gate-")
	if err != nil {
		return "", err
	}
	dir, err := os.Open(path)
	if err != nil {
		return "", err
	}
	gate, err := net.ListenUnix("unix", &net.UnixAddr{Name: gatePath(int(dir.Fd()))})
	if err != nil {
		return "", errors.Join(err, dir.Close())
	}
	go func() {
		ctx, cancel := context.WithCancel(s.life)
		defer cancel()
		context.AfterFunc(ctx, func() { gate.Close() })
		handed := receiveFiles(gate)
		gate.Close()
		dir.Close()
		_ = os.Remove(path)
		if len(handed) == 0 {
			return
		}
		listener, err := net.FileListener(handed[0])
		handed[0].Close()
		for _, process := range handed[1:] {
			defer process.Close()
			go func() {
				awaitExit(process)
				cancel()
			}()
		}
		if err == nil {
			s.site.Gateway.Serve(ctx, listener, kernel)
		}
	}()
	actual := v.resolve(path)
	v.mounts[actual] = mount{access: readable}
	return actual, nil
}

func receiveFiles(gate *net.UnixListener) (files []*os.File) {
	_ = gate.SetDeadline(time.Now().Add(gateWait))
	conn, err := gate.AcceptUnix()
	if err != nil {
		return nil
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(gateWait))
	control := make([]byte, unix.CmsgSpace(2*4))
	_, size, _, _, _ := conn.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := unix.ParseSocketControlMessage(control[:max(size, 0)])
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message)
		for _, descriptor := range descriptors {
			_ = unix.SetNonblock(descriptor, true) // so that waiting on it holds no thread
			files = append(files, os.NewFile(uintptr(descriptor), "from the sandbox"))
		}
	}
	return files
}

// awaitExit takes a pidfd. It also returns when that is closed.
func awaitExit(process *os.File) {
	if raw, err := process.SyscallConn(); err == nil {
		_ = raw.Read(func(descriptor uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
	}
}

// handOutListener runs inside the sandbox, in the process that lasts as long as it. The exec that follows closes its descriptors.
func handOutListener(gateDir string) error {
	listener, listenerErr := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	gate, gateErr := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	dir, dirErr := unix.Open(gateDir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err := errors.Join(listenerErr, gateErr, dirErr); err != nil {
		return err
	}
	handed := []int{listener}
	if self, err := unix.PidfdOpen(os.Getpid(), 0); err == nil { // before Linux 5.3 the listener lasts as long as the server
		handed = append(handed, self)
	}
	address := netip.MustParseAddrPort(gateway.Address)
	if err := errors.Join(
		unix.Bind(listener, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}),
		unix.Listen(listener, unix.SOMAXCONN),
		unix.Connect(gate, &unix.SockaddrUnix{Name: gatePath(dir)}),
	); err != nil {
		return err
	}
	return unix.Sendmsg(gate, []byte{0}, unix.UnixRights(handed...), nil, 0)
}
