package core

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestABadWorkspaceIsNamedInTheResultAndOnStandardError(t *testing.T) {
	for _, cwd := range []string{"no-such-folder", "${workspaceFolder}"} {
		t.Run(cwd, func(t *testing.T) {
			c := serve(t, "--cwd", cwd)
			contains(t, c.Exec("1").Expect(t, "kernel_killed", "KernelStartError").Error.Message, cwd)
			contains(t, c.Stderr(), cwd)
		})
	}
}

func TestWithoutPythonTheToolIsStillListed(t *testing.T) {
	c := serve(t, "--python", "no-such-python")
	contains(t, c.Request("tools/list", nil).Line, "python_exec")
	contains(t, c.Exec("1").Expect(t, "kernel_killed", "KernelStartError").Error.Message, "no-such-python")
}

func TestANewVirtualEnvironmentNeedsOnlyAReset(t *testing.T) {
	m := newMachine(t)
	m.Env = append(m.Env, "AMKERNEL_PYTHON=", "PATH="+filepath.Dir(harness.Python(t)), "LC_ALL=C", "MINE=é")
	c := m.Serve()
	equal(t, c.Must("print(env('MINE'))").Stdout, "é\n")
	if output, err := exec.Command(harness.Python(t), "-m", "venv", "--without-pip", filepath.Join(m.Workspace, ".venv")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r := c.Call(args{"code": "import os, sys; env('PATH').split(os.pathsep)[0] == os.path.dirname(sys.executable)", "reset": true})
	equal(t, r.Runtime.EnvironmentKind+" "+r.Value(), "project_venv true")
}

// A cleaner that goes by the time of the last reading takes the sources, since a start reads only their bytecode.
func TestAStartMendsAPartlyCleanedCache(t *testing.T) {
	m := newMachine(t)
	m.OwnCache()
	running := m.Serve()
	home := decode[string](t, []byte(running.Must("amkernel.__path__[0]").Value()))
	for _, c := range []*harness.Client{running, m.Serve()} {
		equal(t, os.Remove(filepath.Join(home, "_core", "main.py")), nil)
		equal(t, os.Truncate(filepath.Join(home, "_show", "reprs.py"), 10), nil)
		contains(t, c.Call(args{"code": "{6 * 7}", "reset": true}).Value(), "{42}")
	}
}
