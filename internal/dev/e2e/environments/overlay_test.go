//go:build unix

package environments

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// bare is a machine whose only Python is externally managed, as Debian's is.
func bare(t *testing.T) machine {
	t.Helper()
	m := offline(t)
	if m.run(m.python, "-c", "import os, sysconfig; print(os.path.exists(sysconfig.get_path('stdlib') + '/EXTERNALLY-MANAGED'))") != "True" {
		t.Skip("the system's Python is not externally managed")
	}
	return m
}

func (m machine) overlays() []string {
	found, _ := filepath.Glob(filepath.Join(m.Home, ".local/share/amkernel/environments/*/*/pyvenv.cfg"))
	return found
}

func TestFromBarePythonInTwoCalls(t *testing.T) {
	t.Parallel()
	for installer, says := range map[string]string{"pip": "Successfully installed", "uv": "+ greeting==1.0"} {
		t.Run(installer, func(t *testing.T) {
			t.Parallel()
			m := bare(t)
			if installer == "uv" {
				m = m.withUv()
			}
			m.offer("scikit_learn", "1.0", map[string]string{"sklearn.py": ""})
			c := m.Serve("--checkpoint", "always")
			const cell = "import multiprocessing.spawn; kept = 7\nimport greeting\nimport sklearn\ngreeting.text, kept"
			advice := advisedCell(t, c.Exec(cell).Expect(t, "failed", "ModuleNotFoundError"))
			same(t, "advice", advice, "%pip install greeting scikit-learn")
			installed := c.Equal(advice+"\nimport greeting, sklearn\ngreeting.text, kept", `["hello",7]`)
			harness.Contains(t, installed.Stdout+installed.Stderr, says)
			harness.Contains(t, installed.Notice(), "externally managed")

			// This goes back to before the install.
			c.Call(harness.Args{"code": "import importlib.util; assert importlib.util.find_spec('greeting') and kept", "restore": true}).Expect(t, "completed", "")
			const children = "import multiprocessing, subprocess, sys\n!greet\n!python -c 'import greeting; greeting.main()'\n" +
				"subprocess.check_call([sys.executable, '-c', 'import greeting; greeting.main()'])\n" +
				"def work(): import greeting; return greeting.text\n" +
				"with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.apply(work))"
			same(t, "children", c.Must(children).Stdout, strings.Repeat("hello\n", 4))
			later := m.Serve().Equal("import greeting; greeting.text", `"hello"`)
			same(t, "a later kernel's notices", later.Notice(), "")

			if entries, _ := os.ReadDir(m.Workspace); len(entries) > 0 {
				t.Errorf("the workspace has %v", entries)
			}
			same(t, "the Python itself", m.run(m.python, "-c", "import importlib.util as u; print(u.find_spec('greeting'))"), "None")
			m.Serve("--cwd", m.Temp).Exec("import greeting").Expect(t, "failed", "ModuleNotFoundError")
			report, _, _ := m.Run("doctor")
			harness.Contains(t, report, "installs with "+installer+" into "+filepath.Dir(m.overlays()[0])+", as this Python is externally managed\n")

			m.run(m.python, "-m", "venv", "--without-pip", ".venv")
			m.Serve().Exec("import greeting").Expect(t, "failed", "ModuleNotFoundError")
		})
	}
}

func TestUvKeepsWhatTheBaseHas(t *testing.T) {
	t.Parallel()
	m := bare(t).withUv()
	site := m.run(m.python, "-c", "import site; print(site.getusersitepackages())")
	m.WriteFile(filepath.Join(site, "common.py"), "version = 1")
	m.WriteFile(filepath.Join(site, "common-1.0.dist-info/METADATA"), "Metadata-Version: 2.1\nName: common\nVersion: 1.0\n")
	m.offer("common", "2.0", map[string]string{"common.py": "version = 2"})
	m.offer("modest", "1.0", map[string]string{"modest.py": ""}, "common")
	m.offer("greedy", "1.0", map[string]string{"greedy.py": ""}, "common>=2")
	c := m.Serve()
	c.Equal("%pip install modest\nimport modest, common\ncommon.version", "1")
	harness.Contains(t, c.Must("!pip install greedy 2>&1 | cat").Stdout, "+ common==2.0")
	same(t, "after an upgrade", m.Serve().Int("import common; common.version"), 2)
	c.Must("%pip uninstall common")
	same(t, "after its removal", m.Serve().Int("import common; common.version"), 1)
	harness.Contains(t, c.Must("%pip install -U common").Notice(), "until a reset: common")
	c.Equal("import os, sys; sorted(n for n in os.listdir(next(p for p in sys.path if p.startswith(sys.prefix))) if n.endswith('-info'))",
		`["common-2.0.dist-info","greedy-1.0.dist-info","modest-1.0.dist-info"]`)
}

// stallingUv installs for real, and then stands still as a slow installer would, until the file `go` exists.
const stallingUv = "#!/bin/sh\n~/.cargo/bin/uv \"$@\" || exit\ncase $* in *' stall') : >stalled; until [ -e go ]; do sleep 0.05; done; esac"

func TestUnfinishedInstallIsUndone(t *testing.T) {
	t.Parallel()
	m := bare(t).withUv()
	if err := os.Chmod(m.WriteFile(filepath.Join(m.Home, ".local/bin/uv"), stallingUv), 0o755); err != nil {
		t.Fatal(err)
	}
	m.offer("greeting", "2.0", map[string]string{"greeting.py": "text = 'newer'"})
	m.offer("stall", "1.0", map[string]string{"stall/__init__.py": ""}, "greeting>=2")
	c := m.Serve()
	c.Must("%pip install greeting==1.0")
	begin := func() int {
		_ = os.Remove(filepath.Join(m.Workspace, "stalled"))
		id := c.SendCall(harness.Args{"code": "%pip install stall"})
		m.AwaitFile("stalled")
		return id
	}
	const state = "import greeting, importlib.util; greeting.text, importlib.util.find_spec('stall') is not None"

	id := begin()
	c.Call(harness.Args{"code": "", "interrupt": true})
	c.AwaitCall(id)
	c.Equal(state, `["hello",false]`)

	kernel := c.Int("import os; os.getpid()")
	id = begin()
	process, _ := os.FindProcess(kernel)
	if err := process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.AwaitCall(id)
	other := m.Serve()
	other.Equal(state, `["hello",false]`)

	// A second server waits its turn, and takes the first one's work for no wreck.
	c.Call(harness.Args{"code": "", "reset": true})
	id = begin()
	m.offer("second", "1.0", map[string]string{"second.py": ""})
	waiting := other.Call(harness.Args{"code": "%pip install second\nimport second, stall", "wait": 0.1})
	for said := waiting.Stderr; !strings.Contains(said, "Waiting for another kernel's install"); said += waiting.Stderr {
		waiting = other.Call(harness.Args{"code": "", "wait": 0.1}).Expect(t, "running", "")
	}
	m.WriteFile("go", "")
	c.AwaitCall(id).Expect(t, "completed", "")
	other.Call(harness.Args{"code": "", "wait": harness.Patience.Seconds()}).Expect(t, "completed", "")
	m.Serve().Equal(state, `["newer",true]`)
}

// confined starts a server that sees the whole machine, changed by these arguments of bubblewrap.
func (m machine) confined(changes []string, args ...string) *harness.Client {
	m.t.Helper()
	if err := exec.Command("bwrap", "--dev-bind", "/", "/", "true").Run(); err != nil {
		m.t.Skipf("bubblewrap does not run here: %v", err)
	}
	cmd := exec.Command("bwrap", append(append([]string{"--dev-bind", "/", "/", "--die-with-parent"}, changes...), append([]string{harness.Binary(), "serve"}, args...)...)...)
	cmd.Dir, cmd.Env = m.Workspace, m.Env
	client := m.Attach(cmd)
	client.Initialize("test", "2025-11-25", harness.Args{})
	return client
}

func TestEachReadOnlyPythonGetsItsOwn(t *testing.T) {
	t.Parallel()
	m := offline(t).withUv()
	venv := filepath.Join(m.Temp, "venv")
	readOnly := []string{"--ro-bind", venv, venv}
	// The second is what an upgrade makes of the first: the same path, and another version.
	for i, python := range []string{m.python, harness.Need(t, "TEST_SCIENCE_PYTHON")} {
		m.run(python, "-m", "venv", "--clear", "--without-pip", venv)
		site := m.run(filepath.Join(venv, "bin/python"), "-c", "import site; print(site.getsitepackages()[0])")
		if i > 0 && strings.Contains(m.overlays()[0], "-"+strings.ReplaceAll(strings.TrimPrefix(filepath.Base(filepath.Dir(site)), "python"), ".", "")+"-") {
			t.Skip("the two Pythons have one version")
		}
		m.WriteFile(filepath.Join(site, "own.py"), "")
		c := m.confined(readOnly, "--python", venv)
		c.Exec("import greeting").Expect(t, "failed", "ModuleNotFoundError")
		installed := c.Must("%pip install greeting\nimport greeting\n!python -c 'import own, greeting; greeting.main()'")
		same(t, "a child's output", installed.Stdout, "hello\n")
		harness.Contains(t, installed.Notice(), "is read-only")
		same(t, "overlays", len(m.overlays()), i+1)
	}
}

func TestSandboxInstallsOnlyForItself(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.confined(nil).Must("1") // skips where there can be no sandbox
	c := m.Serve("--sandbox", "workspace", "--allow-read", m.wheels, "--env", "PIP_NO_INDEX", "--env", "PIP_FIND_LINKS")
	c.Must("%pip install greeting\nimport greeting")
	c.Call(harness.Args{"code": "import greeting", "reset": true}).Expect(t, "completed", "")
	for _, folder := range []string{"env", ".conda", ".pixi/envs/default"} {
		c.Exec(fmt.Sprintf("import os; os.makedirs(%q + '/conda-meta')", folder)).Expect(t, "failed", "OSError")
	}
	same(t, "overlays outside", len(m.overlays()), 0)
	m.Serve().Exec("import greeting").Expect(t, "failed", "ModuleNotFoundError")
}

func TestWithNeitherPipNorUv(t *testing.T) {
	t.Parallel()
	m := bare(t)
	var folders, hidden []string
	const where = "import importlib.util as u, json, sysconfig; print(json.dumps([sysconfig.get_config_var('WHEEL_PKG_DIR') or '', " +
		"*(s.submodule_search_locations[0] for s in map(u.find_spec, ['ensurepip', 'pip']) if s)]))"
	if err := json.Unmarshal([]byte(m.run(m.python, "-c", where)), &folders); err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if _, err := os.Stat(folder); err == nil {
			hidden = append(hidden, "--tmpfs", folder)
		}
	}
	refusal := m.confined(hidden).Exec("%pip install greeting").Expect(t, "failed", "PipError")
	harness.Contains(t, refusal.Error.Message, "Nothing here can install packages", "run this in a terminal")
	same(t, "overlays", len(m.overlays()), 0)
	// Debian's python3-venv brings pip only as a wheel.
	m.confined(hidden[len(hidden)-2:]).Equal("%pip install greeting\nimport greeting\ngreeting.text", `"hello"`)
}
