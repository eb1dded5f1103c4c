//go:build linux

package sandbox_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

// caches holds a cache directory for each user, so that the Python side is not compiled again for every test.
var caches string

func TestMain(m *testing.M) {
	var err error
	if caches, err = os.MkdirTemp("", "e2e-caches-"); err != nil || os.Chmod(caches, 0o777) != nil {
		panic(err)
	}
	defer os.RemoveAll(caches)
	harness.Main(m)
}

const nobody = 65534

var confined = []string{"--sandbox", "workspace"}

// A site is a machine whose servers run as one user.
type site struct {
	*harness.Machine
	t      *testing.T
	binary string
	other  bool // that user is not the test's
}

func newSite(t *testing.T) *site {
	if _, err := exec.LookPath("bwrap"); err != nil {
		t.Skip("bubblewrap is not installed")
	}
	t.Parallel()
	s := &site{Machine: harness.NewMachine(t), t: t, binary: harness.Binary()}
	return s
}

// asEachUser runs a test as the current user and, if that is root, as an ordinary one too.
func asEachUser(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("current user", func(t *testing.T) { test(t, newSite(t)) })
	if os.Geteuid() != 0 {
		return
	}
	t.Run("ordinary user", func(t *testing.T) {
		s := newSite(t)
		// The test's own Python and binary may lie in root's home.
		const python = "/usr/bin/python3"
		if _, err := os.Stat(python); err != nil {
			t.Skip(err)
		}
		s.other, s.Env = true, append(s.Env, "AMKERNEL_PYTHON="+python, "XDG_CACHE_HOME="+filepath.Join(caches, "other"))
		s.binary = filepath.Join(s.root(), "amkernel")
		s.shell("cp", harness.Binary(), s.binary)
		s.check(os.Chmod(filepath.Dir(s.root()), 0o755))
		test(t, s)
	})
}

func (s *site) root() string { return filepath.Dir(s.Home) }

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// asUser hands the site's files to its user, and makes cmd run as that user.
func (s *site) asUser(cmd *exec.Cmd) *exec.Cmd {
	if s.other {
		s.check(filepath.WalkDir(s.root(), func(path string, _ fs.DirEntry, _ error) error {
			_ = os.Lchown(path, nobody, nobody) // a running server's file may have gone
			return nil
		}))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (s *site) serve(flags ...string) *harness.Client {
	s.t.Helper()
	cmd := s.Command(append([]string{"serve"}, flags...)...)
	cmd.Path = s.binary
	c := s.Attach(s.asUser(cmd))
	c.Initialize("test", "2025-11-25", harness.Args{})
	return c
}

func (s *site) shell(program string, args ...string) {
	s.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.Workspace, s.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// python is the interpreter that the site's user can run.
func (s *site) python() string {
	if s.other {
		return "/usr/bin/python3"
	}
	return harness.Python(s.t)
}

// An attempt is a cell that the sandbox must make fail.
type attempt struct{ what, code string }

func try(what, format string, values ...any) attempt {
	for i, value := range values {
		if text, isText := value.(string); isText {
			values[i] = strconv.Quote(text)
		}
	}
	return attempt{what, "import ctypes, os, pathlib, socket, subprocess, sys\n" + fmt.Sprintf(format, values...)}
}

// guarded shows that each attempt fails under flags, and then that it works without them.
func (s *site) guarded(flags, without []string, attempts ...attempt) {
	s.t.Helper()
	c := s.serve(flags...)
	for _, a := range attempts {
		if reply := c.Exec(a.code); reply.Status != "failed" {
			s.t.Errorf("in the sandbox, a cell could %s: %s", a.what, reply.Text())
		}
	}
	c.Close()
	s.possible(without, attempts...)
}

func (s *site) possible(flags []string, attempts ...attempt) {
	s.t.Helper()
	c := s.serve(flags...)
	for _, a := range attempts {
		if reply := c.Exec(a.code); reply.Status != "completed" {
			s.t.Errorf("with %q, a cell could not %s: %s", flags, a.what, reply.Text())
		}
	}
	c.Close()
}

func reading(path string) attempt { return try("read "+path, "assert open(%s).read()", path) }

func writing(path string) attempt {
	return try("write "+path, "path = pathlib.Path(%s)\npath.parent.mkdir(parents=True, exist_ok=True)\npath.open('a').close()", path)
}

func moving(path string) attempt {
	return try("move "+path, "os.rename(%[1]s, %[1]s + '.moved'); os.rename(%[1]s + '.moved', %[1]s)", path)
}

func with(flags []string, more ...string) []string {
	return append(flags[:len(flags):len(flags)], more...)
}
