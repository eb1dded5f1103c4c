package notebook

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
)

// wheel returns the file name and the bytes of a wheel that holds these files.
func wheel(t *testing.T, name, version string, files map[string]string) (string, string) {
	t.Helper()
	info := fmt.Sprintf("%s-%s.dist-info/", name, version)
	files[info+"METADATA"] = fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	files[info+"WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
	record := info + "RECORD,,\n"
	for path := range files {
		record += path + ",,\n"
	}
	files[info+"RECORD"] = record

	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for path, content := range files {
		file, err := archive.Create(path)
		if err == nil {
			_, err = file.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s-%s-py3-none-any.whl", name, version), data.String()
}

// offline is a machine on which the server finds its own Python, uv is on PATH, and no installer uses an index.
func offline(t *testing.T) *harness.Machine {
	t.Helper()
	m := harness.NewMachine(t)
	path := filepath.Dir(harness.Python(t))
	for _, more := range []string{filepath.Dir(harness.Need(t, "TEST_SCIENCE_PYTHON")), os.Getenv("PATH")} {
		path += string(os.PathListSeparator) + more
	}
	m.Env = append(m.Env, "AMKERNEL_PYTHON=", "PATH="+path, "PIP_NO_INDEX=1", "UV_OFFLINE=1")
	m.WriteFile(wheel(t, "greeting", "1.0", map[string]string{"greeting.py": "text = 'hello'"}))
	return m
}

// inVenv serves from a new .venv that has no pip of its own.
func inVenv(t *testing.T, options ...string) *harness.Client {
	t.Helper()
	m := offline(t)
	arguments := append([]string{"-m", "venv", "--without-pip", filepath.Join(m.Workspace, ".venv")}, options...)
	if output, err := exec.Command(harness.Need(t, "TEST_SCIENCE_PYTHON"), arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return m.Serve()
}

func TestInstallWithPip(t *testing.T) {
	t.Parallel()
	c := inVenv(t, "--system-site-packages") // through which it sees pip
	c.Exec("import greeting").Expect(t, "failed", "ModuleNotFoundError")
	installed := c.Equal("%pip install --find-links . greeting>=1\nimport greeting\ngreeting.text", `"hello"`)
	harness.Contains(t, installed.Stdout, "Successfully installed greeting-1.0")

	const timeout = 2 * time.Second
	name, data := wheel(t, "greeting", "2.0", map[string]string{"greeting.py": "text = 'hi'"})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(timeout)
		_, _ = w.Write([]byte(data))
	}))
	defer slow.Close()
	upgraded := c.Call(harness.Args{"code": "%pip install " + slow.URL + "/" + name, "timeout": timeout.Seconds(), "packages": []string{"greeting"}})
	same(t, "version", upgraded.Expect(t, "completed", "").Runtime.Packages[0].Version, "2.0")
	harness.Contains(t, upgraded.Notice(), "until a reset: greeting")
}

func TestInstallWithUv(t *testing.T) {
	t.Parallel()
	c := inVenv(t)
	c.Equal("import importlib.util; importlib.util.find_spec('pip')", "null")
	c.Equal("%pip install greeting-1.0-py3-none-any.whl\nimport greeting\ngreeting.text", `"hello"`)
	c.Exec("%pip install --no-index absent\nwent_on = True").Expect(t, "failed", "PipError")

	// An editable install is a .pth file, which Python by itself reads only at start.
	source := filepath.Dir(c.WriteFile("source/edited.py", "x = 5"))
	name, data := wheel(t, "edited", "1.0", map[string]string{"edited.pth": source})
	c.WriteFile(name, data)
	c.Equal(fmt.Sprintf("import subprocess\nsubprocess.check_call(['uv', 'pip', 'install', %q])\nimport edited\nedited.x", name), "5")
}

func TestExternallyManagedPythonGetsAVenv(t *testing.T) {
	t.Parallel()
	c := offline(t).Serve()
	if c.Must("import os, sysconfig; os.path.exists(sysconfig.get_path('stdlib') + '/EXTERNALLY-MANAGED')").Value() != "true" {
		t.Skip("TEST_PYTHON is not externally managed")
	}
	const install = "%pip install greeting-1.0-py3-none-any.whl\nimport greeting"
	advice := strings.Split(c.Exec(install).Expect(t, "failed", "PipError").Error.Message, "\n")
	same(t, "notices of the advised cell", c.Must(advice[1]).Notice(), "")
	again := c.Call(harness.Args{"code": install, "reset": true, "timeout": harness.Patience.Seconds()}).Expect(t, "completed", "")
	same(t, "environment", again.Runtime.EnvironmentKind, "project_venv")
}
