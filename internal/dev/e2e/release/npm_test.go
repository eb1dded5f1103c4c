//go:build linux

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

// checkNpm uses the packed tarballs as npm would those of a registry, away from the checkout and with no network.
func checkNpm(t *testing.T, dist string) {
	harness.Need(t, "TEST_NODE_MODULES")
	m := harness.NewMachine(t)
	m.Env = append(m.Env, "npm_config_offline=true", "npm_config_update_notifier=false", "npm_config_audit=false")
	launcher := filepath.Join(dist, "amkernel-"+version+".tgz")
	platform := filepath.Join(dist, "amkernel-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"-"+version+".tgz")
	command := func(argv ...string) *exec.Cmd {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = m.Workspace, m.Env
		return cmd
	}

	var manifest struct {
		Name, Version, MCPName string
		Scripts                map[string]string
	}
	var entry struct {
		Name, Description string
		Packages          []struct{ Identifier, Version string }
	}
	decode(t, run(t, dist, "tar", "-xOzf", launcher, "package/package.json"), &manifest)
	decode(t, run(t, dist, "cat", "server.json"), &entry)
	if len(manifest.Scripts) > 0 || entry.Name != manifest.MCPName || len(entry.Description) > 100 ||
		entry.Packages[0].Identifier != manifest.Name || entry.Packages[0].Version != version {
		t.Errorf("the package %+v does not go with the registry's entry %+v", manifest, entry)
	}

	client := m.Attach(command("npx", "--yes", "--package", launcher, "--package", platform, "amkernel", "serve"))
	client.Initialize("test", "2025-11-25", harness.Args{})
	client.Equal("6 * 7", "42")

	output(t, command("npm", "install", "--prefix", m.Workspace, launcher, platform))
	program := filepath.Join(m.Workspace, "node_modules", ".bin", "amkernel")
	for want, args := range [][]string{{"exec", "1"}, {"exec", "1 / 0"}, {"--no-such-flag"}} {
		cmd := command(append([]string{program}, args...)...)
		if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%q: got %v, want status %d: %s", args, cmd.ProcessState, want, said)
		}
	}

	// The cell names the server, which is the parent of the kernel's keeper.
	const cell = "import os, time\nkeeper = open(f'/proc/{os.getppid()}/stat').read()\n" +
		"write('draft', keeper.rpartition(')')[2].split()[1]); os.rename('draft', 'server'); time.sleep(300)"
	waiting := command(program, "exec", "--timeout", "300", cell)
	if err := waiting.Start(); err != nil {
		t.Fatal(err)
	}
	m.AwaitFile("server")
	_ = waiting.Process.Signal(syscall.SIGTERM)
	_ = waiting.Wait()
	if _, err := os.Stat("/proc/" + m.ReadFile("server")); err == nil || !waiting.ProcessState.Exited() {
		t.Errorf("the launcher ended with %v, and did not pass SIGTERM on and wait for the server", waiting.ProcessState)
	}

	if err := os.RemoveAll(filepath.Join(m.Workspace, "node_modules", strings.TrimSuffix(filepath.Base(platform), "-"+version+".tgz"))); err != nil {
		t.Fatal(err)
	}
	said, _ := command(program, "--version").CombinedOutput()
	harness.Contains(t, string(said), "is missing. Install amkernel again")
}
