package platform

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/proxy"
)

func TestExec(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	stdout, stderr, status := m.Run("exec", `x = "é \"q\""`, "print(x)", "1 / 0")
	harness.Contains(t, stdout+stderr, "é \"q\"\n", "ZeroDivisionError")
	if status != 1 {
		t.Errorf("exit status %d", status)
	}
}

func TestInstalledEntryServesAndPassesDoctor(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	if stdout, stderr, status := m.Run("install", "cursor"); status != 0 {
		t.Fatal(stdout, stderr)
	}
	var settings struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	if err := json.Unmarshal([]byte(m.ReadFile(filepath.Join(m.Home, ".cursor", "mcp.json"))), &settings); err != nil {
		t.Fatal(err)
	}
	entry := settings.MCPServers["amkernel"]
	command := m.Command(entry.Args...)
	command.Path = entry.Command
	c := m.Attach(command)
	c.Initialize("test", "2025-11-25", harness.Args{})
	c.Equal("6 * 7", "42")
	if stdout, stderr, status := m.Run("doctor"); status != 0 {
		t.Error(stdout, stderr)
	}
}

func TestProxyKeepsStateAcrossStandbyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	state := filepath.Join(m.Home, "proxy state")
	c := m.Start("proxy", "--name", "inner", "--idle-seconds", "0.1", "--startup-timeout", "170", "--state-dir", state, "--", harness.Binary(), "serve")
	c.Initialize("test", "2025-11-25", harness.Args{})
	kernel := c.Int("import os; kept = 42; os.getpid()")
	harness.Eventually(t, "the child is on standby", func() bool {
		proxies, _ := proxy.List(state)
		return len(proxies) == 1 && proxies[0].State == proxy.Paused
	})
	c.Equal("kept", "42")
	c.Kill()
	harness.Eventually(t, "the kernel is gone", func() bool { return !harness.Alive(kernel) })
}
