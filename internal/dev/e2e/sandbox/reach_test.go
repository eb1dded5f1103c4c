//go:build linux

package sandbox_test

import (
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"amkernel/internal/dev/harness"
	"amkernel/internal/dev/harness/rig"
)

func (s *site) listen(network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	s.check(err)
	s.t.Cleanup(func() { listener.Close() })
	return listener
}

func connecting(address string) attempt {
	return try("connect to "+address, "socket.socket(socket.AF_UNIX).connect(%s.replace('@', '\\0'))", address)
}

func needLandlock(t *testing.T, version uintptr) {
	if have, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || have < version {
		t.Skipf("needs Landlock %d", version)
	}
}

func TestNetwork(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		port := s.listen("tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		s.check(err)
		defer udp.Close()
		go func() {
			for buffer := make([]byte, 8); ; {
				n, from, err := udp.ReadFrom(buffer)
				if err != nil {
					return
				}
				_, _ = udp.WriteTo(buffer[:n], from)
			}
		}()
		attempts := []attempt{
			try("connect by TCP", "socket.create_connection(('127.0.0.1', %d))", port),
			try("talk by UDP", "u = socket.socket(type=socket.SOCK_DGRAM); u.connect(('127.0.0.1', %d)); u.send(b'x'); u.recv(1)", udp.LocalAddr().(*net.UDPAddr).Port),
		}
		s.guarded(confined, with(confined, "--allow-net"), attempts...)
		s.possible(confined, try("reach its own server", "own = socket.create_server(('127.0.0.1', 0)); socket.create_connection(own.getsockname())"))
	})
}

func TestSockets(t *testing.T) {
	asEachUser(t, func(t *testing.T, s *site) {
		abstract := "@amkernel-test-" + rand.Text()
		s.listen("unix", abstract)
		inside, outside := filepath.Join(s.Workspace, "s"), filepath.Join(s.Home, "s")
		s.listen("unix", inside)
		s.listen("unix", outside)
		s.guarded(with(confined, "--allow-read", s.Home), nil, connecting(abstract), connecting(inside), connecting(outside),
			try("find the socket, which is covered for kernels without Landlock", "assert pathlib.Path('s').is_socket()"))
		s.possible(with(confined, "--allow-write", inside, "--allow-write", outside), connecting(inside), connecting(outside),
			try("use a socket of its own", "own = socket.socket(socket.AF_UNIX); own.bind('own'); own.listen(); socket.socket(socket.AF_UNIX).connect('own')"))

		needLandlock(t, 6)
		s.guarded(with(confined, "--allow-net"), nil, connecting(abstract))

		needLandlock(t, 9)
		c := s.serve(confined...)
		c.Must("1")
		later := filepath.Join(s.Workspace, "l")
		s.listen("unix", later)
		s.check(os.Chmod(later, 0o777))
		c.Exec(connecting(later).code).Expect(t, "failed", "PermissionError")
		s.possible(nil, connecting(later))
	})
}

func TestKeyring(t *testing.T) {
	asEachUser(t, func(t *testing.T, s *site) {
		if _, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_PROCESS_KEYRING, true); err != nil {
			t.Skipf("no keyrings here: %v", err)
		}
		s.guarded(confined, nil, try("use a keyring", "assert ctypes.CDLL(None).syscall(%d, %d, %d, 1) > 0",
			unix.SYS_KEYCTL, unix.KEYCTL_GET_KEYRING_ID, unix.KEY_SPEC_PROCESS_KEYRING))
	})
}

func TestOutsideProcesses(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		bystander := s.asUser(exec.Command("sleep", "600"))
		s.check(bystander.Start())
		defer func() { _ = bystander.Process.Kill(); _ = bystander.Wait() }()
		pid := bystander.Process.Pid
		s.guarded(confined, nil, try("read a process's environment", "open('/proc/%d/environ').read()", pid), try("signal it", "os.kill(%d, 0)", pid))
	})
}

func TestDetachedProcessesEndWithTheKernel(t *testing.T) {
	asEachUser(t, func(t *testing.T, s *site) {
		// Its pid is looked up from outside, since a sandbox numbers processes afresh.
		detach := func(c *harness.Client) int {
			c.Must("import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)")
			tree := rig.Tree(c.Cmd.Process.Pid)
			return int(tree[slices.IndexFunc(tree, func(p rig.Process) bool {
				return strings.HasPrefix(s.ReadFile(filepath.Join("/proc", strconv.Itoa(int(p)), "cmdline")), "sleep")
			})])
		}
		gone := func(pid int) {
			harness.Eventually(t, "the detached process is gone", func() bool { return !harness.Alive(pid) })
		}
		c := s.serve(confined...)
		pid := detach(c)
		c.Call(harness.Args{"code": "", "reset": true})
		gone(pid)
		pid = detach(c)
		c.Kill()
		gone(pid)

		c = s.serve()
		pid = detach(c)
		survivor, err := os.FindProcess(pid)
		s.check(err)
		defer func() { _ = survivor.Kill() }()
		if c.Close(); !harness.Alive(pid) {
			t.Error("without the sandbox a detached process should be spared")
		}
	})
}

func TestSharedHost(t *testing.T) {
	s := newSite(t)
	data := filepath.Join(s.Home, "d")
	share := []string{"--share", "s", "--data-dir", data}
	stop := func(flags ...string) { s.Run(append([]string{"stop", "s", "--data-dir", data}, flags...)...) }
	t.Cleanup(func() { stop("--discard") })
	flags := with(share, "--sandbox", "workspace", "--allow-write", s.Home)
	control := connecting(filepath.Join(data, "share", "s", "socket"))

	c := s.serve(flags...)
	c.Must("kept = 5")
	c.Exec(control.code).Expect(t, "failed", "FileNotFoundError")
	c.Close()
	stop()
	// A cell wrote the saved state, and loading it runs code.
	if _, stderr, status := s.Run(append([]string{"serve"}, share...)...); status == 0 || !strings.Contains(stderr, "--sandbox") {
		t.Errorf("state from a sandbox was resumed outside one: %s", stderr)
	}
	c = s.serve(flags...)
	c.Equal("kept", "5")
	c.Close()
	stop("--discard")
	s.possible(share, control)
}
