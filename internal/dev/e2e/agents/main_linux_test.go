// Package agents runs amkernel inside real agent clients, with a script in the model's place.
package agents

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

const isolatedVariable = "TEST_AGENTS_ISOLATED"

// TestMain runs the suite again where the clients can reach, and signal, nothing but what it starts.
func TestMain(m *testing.M) {
	if os.Getenv("TEST_AGENTS") == "" || os.Getenv(isolatedVariable) != "" {
		harness.Main(m)
		return
	}
	// Bubblewrap brings loopback up. The /proc is unshare's, as our sandbox could not start beneath bubblewrap's.
	isolate := strings.Fields("--map-root-user --pid --mount-proc --kill-child bwrap --unshare-net --dev-bind / / --")
	cmd := exec.Command("unshare", append(isolate, os.Args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "the suite, in its namespaces:", err)
		os.Exit(1)
	}
}

func requireOnlyLoopback(t *testing.T) {
	t.Helper()
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			t.Fatalf("a real client must not run where %s is up", each.Name)
		}
	}
}
