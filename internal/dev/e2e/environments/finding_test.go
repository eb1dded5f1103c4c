//go:build linux

package environments

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// manager is the path of conda or Poetry.
func manager(t *testing.T, name string) string {
	return filepath.Join(harness.Need(t, "TEST_MANAGERS"), name)
}

func (m machine) runsIn(prefix string) harness.Reply {
	m.t.Helper()
	reply := m.Serve().Equal("import sys; sys.prefix", quoted(prefix))
	same(m.t, "kind", reply.Runtime.EnvironmentKind, "project_venv")
	return reply
}

func TestPoetryAndThenUv(t *testing.T) {
	t.Parallel()
	m := offline(t).withUv()
	m.WriteFile("pyproject.toml", "[project]\nname = 'My_Shop.app'\nversion = '1'\nrequires-python = '>=3.9'\n"+
		"[tool.long]\ntext = '"+strings.Repeat("x", 100<<10)+"'\n") // more than a search reads
	m.Env = append(m.Env, "VIRTUALENV_NO_PERIODIC_UPDATE=1", "POETRY_VIRTUALENVS_OPTIONS_NO_PIP=true")
	poetry := m.run(manager(t, "poetry"), "run", "python", "-c", "import sys; print(sys.prefix)")
	same(t, "notices", m.runsIn(poetry).Notice(), "")

	m.run(m.uv(), "sync", "--python", m.python)
	harness.Contains(t, m.runsIn(filepath.Join(m.Workspace, ".venv")).Notice(), "There is also "+poetry)
}

func TestPipenv(t *testing.T) {
	t.Parallel()
	harness.Need(t, "TEST_MANAGERS")
	m := offline(t)
	m.Env = append(m.Env, "VIRTUALENV_NO_SEED=1")
	m.WriteFile("Pipfile", "[packages]\n")
	m.runsIn(m.run("/usr/bin/pipenv", "--python", m.python, "run", "python", "-c", "import sys; print(sys.prefix)"))
}

func TestCondaIsActivated(t *testing.T) {
	t.Parallel()
	m := offline(t)
	prefix := filepath.Join(m.Home, "far away", "envs", "geo")
	conda := manager(t, "conda")
	m.Env = append(m.Env, "CONDA_REGISTER_ENVS=true")
	m.run(conda, "create", "--yes", "--offline", "--override-channels", "--channel", "conda-forge", "--prefix", prefix)
	m.run(conda, "env", "config", "vars", "set", "--prefix", prefix, "REGION=north pole")
	m.link(m.python, filepath.Join(prefix, "bin/python")) // there is no network to fetch conda's own
	m.WriteFile(filepath.Join(prefix, "etc/conda/env_vars.d/a.json"), `{"REGION": "south", "UNIT": "m"}`)
	m.WriteFile(filepath.Join(prefix, "etc/conda/activate.d/proj.sh"), "[[ -n $REGION ]] && export PROJ_DATA=\"$CONDA_PREFIX/share/$UNIT\"")
	const show = "import os; print([os.environ.get(name) for name in ('REGION', 'UNIT', 'PROJ_DATA', 'CONDA_PREFIX', 'CONDA_DEFAULT_ENV')], os.getcwd())"
	want := m.run(conda, "run", "--prefix", prefix, "python", "-c", show) + "\n"
	harness.Contains(t, want, "north pole", prefix+"/share/m")

	m.WriteFile(filepath.Join(prefix, "etc/conda/activate.d/rude.sh"), "echo noise; set -eu; set -- a b; cd /; exec 3>/dev/null")
	same(t, "by name", m.Serve("--python", "geo").Must(show).Stdout, want)
	m.WriteFile("environment.yml", "name: geo\ndependencies:\n  - python\n")
	same(t, "by the project's file", m.Serve().Must(show).Stdout, want)
}

func TestCondaInTheProject(t *testing.T) {
	t.Parallel()
	conda := filepath.Dir(filepath.Dir(harness.Need(t, "TEST_SCIENCE_PYTHON")))
	for _, folder := range []string{".conda", ".pixi/envs/default", "env"} {
		m := offline(t)
		m.WriteFile("pixi.toml", "")
		m.link(conda, filepath.Join(m.Workspace, folder))
		m.Env = append(m.Env, "APPDIR=/tmp/.mount_Editor", "PYTHONHOME=/tmp/.mount_Editor/usr/")
		m.Serve().Equal("import importlib.util, os; os.environ['CONDA_PREFIX'], bool(importlib.util.find_spec('polars'))",
			"["+quoted(filepath.Join(m.Workspace, folder))+",true]")
	}
}

func TestLeakedPythonHome(t *testing.T) {
	t.Parallel()
	m := offline(t)
	m.Env = append(m.Env, "PYTHONHOME=/tmp/.mount_Editor/usr/", "PYTHONPATH=/tmp/.mount_Editor/usr/share/pyshared/:")
	m.Serve().Equal("import os; [name for name in ('PYTHONHOME', 'PYTHONPATH') if name in os.environ]", "[]")
}

func TestInstallAndDoctorJudgeAsTheClientWill(t *testing.T) {
	t.Parallel()
	m := offline(t)
	m.WriteFile(filepath.Join(m.Home, ".config/Claude/claude_desktop_config.json"), "{}")
	m.run(harness.Binary(), "install", "claude-desktop")
	harness.Contains(t, m.run(harness.Binary(), "doctor"), " serve; it will use /")

	prefix := filepath.Dir(filepath.Dir(harness.Need(t, "TEST_SCIENCE_PYTHON")))
	python := filepath.Join(prefix, "bin/python")
	m.Env = append(m.Env, "CONDA_PREFIX="+prefix, "PATH="+prefix+"/bin:/usr/bin:/bin")
	harness.Contains(t, m.run(harness.Binary(), "install", "cursor"), "Cursor will not find this terminal's Python", "cursor -- --python "+python)
	harness.Contains(t, m.run(harness.Binary(), "doctor"), "Claude Desktop will get /", "Cursor will get /", "not this terminal's "+python,
		"run: amkernel install claude-desktop -- --python "+python)
	harness.Contains(t, m.run(harness.Binary(), "install", "claude-desktop"), "serve --python "+python, "names this terminal's Python")
	if report := m.run(harness.Binary(), "doctor"); strings.Contains(report, "Claude Desktop will get") {
		t.Errorf("the entry names its Python now:\n%s", report)
	}
}

// withoutPython returns the arguments of bubblewrap that hide every Python that a search would find.
func withoutPython() (hidden []string) {
	seen := map[string]bool{}
	for _, dir := range []string{"/usr/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/opt/conda/bin"} {
		programs, _ := filepath.Glob(dir + "/python*")
		for _, program := range programs {
			if actual, err := filepath.EvalSymlinks(program); err == nil && !seen[actual] {
				seen[actual] = true
				hidden = append(hidden, "--ro-bind", "/dev/null", actual)
			}
		}
	}
	return hidden
}

func TestNoPythonAtAll(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.Env = append(m.Env, "PATH=/usr/bin:/bin")
	downloads := m.offerPython()
	c := m.confined(withoutPython())
	harness.Contains(t, c.Exec("1").Expect(t, "kernel_killed", "KernelStartError").Error.Message, "found no Python", "open a terminal, paste this line")
	m.withUv()
	harness.Contains(t, c.Exec("1").Expect(t, "kernel_killed", "KernelStartError").Error.Message, "uv could not install a Python", "open a terminal")

	m.Env = append(m.Env, "UV_PYTHON_DOWNLOADS=automatic", "UV_PYTHON_DOWNLOADS_JSON_URL="+downloads)
	first := m.confined(withoutPython()).Equal("6 * 7", "42")
	harness.Contains(t, first.Text(), "uv is installing Python", "Installed Python 3.13")
	harness.Contains(t, first.Runtime.Executable, filepath.Join(m.Home, ".local/share/uv/python"))
}

// offerPython packs the system's Python as one of uv's downloads, and returns the list of downloads that names it.
func (m machine) offerPython() string {
	m.t.Helper()
	program, err := os.ReadFile(m.python)
	var packed bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	archive := tar.NewWriter(compressor)
	for name, data := range map[string][]byte{
		"python/bin/python3.13": program, "python/bin/python3": program,
		"python/lib/python3.13/_sysconfigdata__linux.py": []byte("# system configuration generated and used by the sysconfig module\nbuild_time_vars = {}\n"),
	} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))}))
		_, writeErr := archive.Write(data)
		err = errors.Join(err, writeErr)
	}
	if err := errors.Join(err, archive.Close(), compressor.Close()); err != nil {
		m.t.Fatal(err)
	}
	processor := strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
	return m.WriteFile(filepath.Join(m.Temp, "downloads.json"), fmt.Sprintf(`{"cpython-3.13.1-linux-%s-gnu": {"name": "cpython",
		"arch": {"family": %[1]q, "variant": null}, "os": "linux", "libc": "gnu", "major": 3, "minor": 13, "patch": 1, "prerelease": "",
		"url": "file://%s", "sha256": null, "variant": null}}`, processor, m.WriteFile(filepath.Join(m.Temp, "python.tar.gz"), packed.String())))
}
