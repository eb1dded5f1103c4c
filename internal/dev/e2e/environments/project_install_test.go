//go:build unix

package environments

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
)

// inVenv serves from a new .venv that has no pip of its own.
func inVenv(t *testing.T, options ...string) *harness.Client {
	t.Helper()
	m := offline(t).withUv()
	arguments := append([]string{"-m", "venv", "--without-pip", filepath.Join(m.Workspace, ".venv")}, options...)
	m.run(append([]string{harness.Need(t, "TEST_SCIENCE_PYTHON")}, arguments...)...)
	return m.Serve()
}

func TestInstallWithPip(t *testing.T) {
	t.Parallel()
	c := inVenv(t, "--system-site-packages") // through which it sees pip
	c.Exec("import greeting").Expect(t, "failed", "ModuleNotFoundError")
	installed := c.Equal("%pip install greeting>=1  # it's needed\nimport greeting\ngreeting.text", `"hello"`)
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
	c.Equal("%pip install --progress-bar off --user greeting\nimport greeting\ngreeting.text", `"hello"`)
	c.Exec("%pip install --no-index absent\nwent_on = True").Expect(t, "failed", "PipError")
	harness.Contains(t, c.Must("%pip --version").Stdout, "pip ")
	same(t, "the shell's pip", c.Must("!pip list --format freeze | cat").Stdout, "greeting==1.0\n")
	harness.Contains(t, c.Must("!VIRTUAL_ENV=/another pip install greeting").Stderr, "/another, has no pip")

	// An editable install is a .pth file, which Python by itself reads only at start.
	source := filepath.Dir(c.WriteFile("source/edited.py", "x = 5"))
	name, data := wheel(t, "edited", "1.0", map[string]string{"edited.pth": source})
	c.WriteFile(name, data)
	c.Equal(fmt.Sprintf("import os, subprocess\nsubprocess.check_call([os.path.expanduser('~/.cargo/bin/uv'), 'pip', 'install', %q])\nimport edited\nedited.x", name), "5")
}
