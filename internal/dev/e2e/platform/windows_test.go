//go:build windows

package platform

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/system/files"
)

func TestNothingNewGoesUnderAppData(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	temp := filepath.Join(m.Home, "AppData", "Local", "Temp")
	m.Env = append(m.Env, "TEMP="+temp, "TMP="+temp)
	m.Serve("--audit").Must(`artifact("a", "b"); amkernel.memory["key"] = 1`)
	if _, err := os.Stat(filepath.Join(m.Home, "AppData")); err == nil {
		t.Error("AppData was written")
	}
}

func TestDataUnderAppDataIsStillFound(t *testing.T) {
	m := harness.NewMachine(t)
	t.Setenv("USERPROFILE", m.Home)
	t.Setenv("LOCALAPPDATA", filepath.Join(m.Home, `AppData\Local`))
	const usual, plain = `.local\share\amkernel`, `AppData\Local\amkernel`
	const private = `AppData\Local\Packages\Claude_pzs8sxrjxfjjc\LocalCache\Local\amkernel`
	for _, step := range []struct{ written, want string }{
		{plain + `\kernel-0123\boot.py`, usual}, // only a cache
		{private + `\memory\a.db`, private},
		{plain + `\audit\a.jsonl`, plain},
		{usual + `\memory\a.db`, usual},
	} {
		m.WriteFile(filepath.Join(m.Home, step.written), "")
		if got, err := files.DataDir(""); got != filepath.Join(m.Home, step.want) {
			t.Errorf("with %s: got %s, %v; want %s", step.written, got, err, step.want)
		}
	}
}

func TestCondaScriptsRun(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	// A launcher stands in for conda's python.exe. The pyvenv.cfg beside it comes second to the conda-meta above.
	prefix := filepath.Join(m.Workspace, "é & (co)")
	if output, err := exec.Command(harness.Python(t), "-m", "venv", "--without-pip", prefix).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := os.Rename(filepath.Join(prefix, "pyvenv.cfg"), filepath.Join(prefix, "Scripts", "pyvenv.cfg")); err != nil {
		t.Fatal(err)
	}
	m.WriteFile(filepath.Join(prefix, "conda-meta", "state"), `{"env_vars": {"UNIT": "m"}}`)
	m.WriteFile(filepath.Join(prefix, `etc\conda\activate.d\proj.bat`), "echo noise\r\nset \"PROJ_DATA=%CONDA_PREFIX%\\%UNIT%\"\r\n")
	m.Serve("--python", prefix).Equal("import os; os.environ['PROJ_DATA'] == "+strconv.Quote(prefix+`\m`), "true")
}

func TestInstallIntoAnOverlay(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	// pip asks for the system's version, and Wine 8 aborts in Python's usual way to that.
	site := filepath.Dir(m.WriteFile(`site\sitecustomize.py`, "import sys; sys.modules['_wmi'] = None"))
	m.Env = append(m.Env, "PIP_NO_INDEX=1", "PYTHONPATH="+site)
	m.WriteFile("EXTERNALLY-MANAGED", "")
	c := m.Serve()
	c.Must(`import sys, sysconfig, zipfile
with zipfile.ZipFile("greeting-1.0-py3-none-any.whl", "w") as wheel:
    wheel.writestr("greeting.py", "text = 'hello'")
    wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
    wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("greeting-1.0.dist-info/RECORD", "")
sysconfig.get_path = lambda name: "."  # where the marker is`)
	c.Equal("%pip install .\\greeting-1.0-py3-none-any.whl\nimport greeting\ngreeting.text", `"hello"`)
	later := m.Serve().Must("import multiprocessing\ndef work(): import greeting; return greeting.text\n" +
		"with multiprocessing.Pool(1) as pool: print(pool.apply(work))\n!python -c \"import greeting; print(greeting.text)\"\n!pip freeze")
	if strings.Count(later.Stdout, "hello") != 2 || !strings.Contains(later.Stdout, "greeting") {
		t.Errorf("a worker, a child and pip printed %q, %q", later.Stdout, later.Stderr)
	}
}
