// Package environments tests finding a project's Python and installing packages, offline, with wheels that it builds.
package environments

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// wheel returns the file name and the bytes of a wheel that holds these files.
func wheel(t *testing.T, name, version string, files map[string]string, requires ...string) (string, string) {
	t.Helper()
	info := fmt.Sprintf("%s-%s.dist-info/", name, version)
	files[info+"METADATA"] = fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	for _, requirement := range requires {
		files[info+"METADATA"] += "Requires-Dist: " + requirement + "\n"
	}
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

// A machine has no index but a folder of wheels, and only the system's own programs on PATH.
type machine struct {
	*harness.Machine
	t      *testing.T
	python string // the system's, so that it makes no difference which one runs the tests
	wheels string
}

func offline(t *testing.T) machine {
	t.Helper()
	m := machine{Machine: harness.NewMachine(t), t: t}
	m.OwnCache()
	m.python = m.UseSystemPython()
	m.wheels = filepath.Join(filepath.Dir(m.Home), "wheels")
	m.Env = append(m.Env, "PIP_NO_INDEX=1", "PIP_FIND_LINKS="+m.wheels, "UV_OFFLINE=1", "UV_FIND_LINKS="+m.wheels, "UV_PYTHON_DOWNLOADS=never")
	if filepath.Separator == '/' {
		m.Env = append(m.Env, "AMKERNEL_PYTHON=", "PATH="+filepath.Dir(m.python)+":/usr/bin:/bin")
	}
	m.offer("greeting", "1.0", map[string]string{
		"greeting.py": "text = 'hello'\ndef main(): print(text)",
		"greeting-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet = greeting:main\n",
	})
	return m
}

func (m machine) offer(name, version string, files map[string]string, requires ...string) {
	m.t.Helper()
	file, data := wheel(m.t, name, version, files, requires...)
	m.WriteFile(filepath.Join(m.wheels, file), data)
}

// withUv puts uv where Cargo would, which is not on PATH.
func (m machine) withUv() machine {
	m.t.Helper()
	m.link(filepath.Join(filepath.Dir(harness.Need(m.t, "TEST_SCIENCE_PYTHON")), "uv"), m.uv())
	return m
}

func (m machine) uv() string { return filepath.Join(m.Home, ".cargo", "bin", "uv") }

func (m machine) link(target, path string) {
	m.t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		m.t.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		m.t.Fatal(err)
	}
}

// run runs a tool in the workspace, and returns what it prints.
func (m machine) run(argv ...string) string {
	m.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = m.Workspace, m.Env, &stderr
	output, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// advisedCell returns the cell with which an error's message ends.
func advisedCell(t *testing.T, reply harness.Reply) string {
	t.Helper()
	message := reply.Error.Message
	return message[strings.LastIndex(message, ": ")+2:]
}

func quoted(text string) string { return strconv.Quote(text) }

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}
