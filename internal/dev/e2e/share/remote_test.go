//go:build unix

package share

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

// An sshServer runs a real sshd, with keys of its own, for each connection to a loopback port.
type sshServer struct {
	*site
	bin, dir string
	address  *net.TCPAddr
	wires    chan *net.TCPConn
}

func startSSH(s *site) *sshServer {
	server := &sshServer{site: s, bin: harness.Need(s.T, "TEST_OPENSSH"), dir: s.T.TempDir(), wires: make(chan *net.TCPConn, 8)}
	for _, key := range []string{"host", "user"} {
		keygen := exec.Command(filepath.Join(server.bin, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", server.path(key))
		if output, err := keygen.CombinedOutput(); err != nil {
			s.T.Fatalf("ssh-keygen: %v: %s", err, output)
		}
	}
	s.WriteFile(server.path("known_hosts"), "remote "+s.ReadFile(server.path("host.pub")))
	s.WriteFile(server.path("sshd_config"), strings.Join([]string{
		"HostKey " + server.path("host"), "AuthorizedKeysFile " + server.path("user.pub"), "StrictModes no",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "PermitUserRC no", "DisableForwarding yes",
		`SetEnv "` + strings.Join(s.Env, `" "`) + `"`, "",
	}, "\n"))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		s.T.Fatal(err)
	}
	server.address = listener.Addr().(*net.TCPAddr)
	var sessions sync.WaitGroup
	sessions.Go(func() {
		for wire, err := listener.AcceptTCP(); err == nil; wire, err = listener.AcceptTCP() {
			server.wires <- wire
			sessions.Go(func() { server.serve(wire) })
		}
	})
	s.T.Cleanup(func() {
		_ = listener.Close()
		sessions.Wait()
	})
	return server
}

func (s *sshServer) path(file string) string { return filepath.Join(s.dir, file) }

func (s *sshServer) serve(wire *net.TCPConn) {
	defer wire.Close()
	socket, err := wire.File()
	if err != nil {
		s.T.Error(err)
		return
	}
	defer socket.Close()
	var log strings.Builder
	sshd := exec.Command(filepath.Join(s.bin, "sshd"), "-i", "-e", "-f", s.path("sshd_config"))
	sshd.Stdin, sshd.Stdout, sshd.Stderr = socket, socket, &log
	err = sshd.Run()
	s.T.Logf("sshd: %v: %s", err, &log)
}

func (s *sshServer) connect() *harness.Client {
	ssh := exec.Command(filepath.Join(s.bin, "ssh"), "-F", "none", "-i", s.path("user"), "-p", fmt.Sprint(s.address.Port),
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", "HostKeyAlias=remote", "-o", "UserKnownHostsFile="+s.path("known_hosts"),
		"127.0.0.1", harness.Binary(), "serve", "--share", name, "--cwd", s.Workspace)
	ssh.Env = s.Env
	c := s.Attach(ssh)
	c.Initialize("laptop", "2025-11-25", args{})
	return c
}

func TestStateSurvivesACutSSHConnection(t *testing.T) {
	s := newSite(t)
	server := startSSH(s)
	c := server.connect()
	c.Equal("import os; x = 41; 'SSH_CONNECTION' in os.environ", "true")
	c.SendCall(args{"code": blocked, "timeout": 600})
	s.AwaitFile("began")

	wire := <-server.wires
	_, _ = wire.CloseWrite(), wire.CloseRead()
	if status := c.Wait(); status != 255 {
		t.Errorf("ssh ended with status %d", status)
	}
	s.awaitAgents()
	s.WriteFile("proceed", "")

	c = server.connect()
	expectOnceInEarlier(t, c)
	c.Equal("x + 1", "42")
}

func TestDaskCluster(t *testing.T) {
	s := newSite(t)
	python := harness.Need(t, "TEST_SCIENCE_PYTHON")
	s.setenv("AMKERNEL_PYTHON=" + python)
	start := func(module string, arguments ...string) int {
		cmd := exec.Command(python, append([]string{"-m", "distributed.cli." + module, "--scheduler-file", "scheduler.json",
			"--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"}, arguments...)...)
		cmd.Dir, cmd.Env = s.Workspace, s.Env
		if testing.Verbose() {
			cmd.Stderr = os.Stderr
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = cmd.Process.Signal(syscall.SIGKILL)
			_ = cmd.Wait()
		})
		return cmd.Process.Pid
	}
	start("dask_scheduler", "--port", "0")
	first, second := start("dask_worker", "--no-nanny", "--nthreads", "2"), start("dask_worker", "--no-nanny", "--nthreads", "2")

	c := s.join("a")
	c.Must(`
import os, time
from distributed import Client
client = Client(scheduler_file="scheduler.json", timeout=150)
client.wait_for_workers(2)
factor = 3
def scale(v): return v * factor`)
	c.Equal("sorted(client.run(os.getpid).values())", fmt.Sprintf("[%d,%d]", min(first, second), max(first, second)))
	c.Equal("client.gather(client.map(scale, range(4)))", "[0,3,6,9]")

	c.Must("def slow():\n    while not os.path.exists('proceed'): time.sleep(0.01)\n    return 'done'\nfuture = client.submit(slow)")
	c.Call(args{"code": "future.result()", "timeout": 0.5}).Expect(t, "timed_out", "TimeoutError")
	c.Equal("client.submit(scale, 14).result()", "42")
	c.Kill()
	s.WriteFile("proceed", "")
	s.join("a").Equal("future.result()", `"done"`)
}
