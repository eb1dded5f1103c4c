//go:build linux

package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestOnlyTheWorkspaceIsOpen(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		key := s.WriteFile(filepath.Join(s.Home, ".ssh", "key"), "secret")
		beside := s.WriteFile(filepath.Join(s.root(), "other", "file"), "secret")
		s.check(os.Symlink(key, filepath.Join(s.Workspace, "link")))
		s.guarded(confined, nil,
			reading(key), reading(beside), reading("link"), reading("../other/file"),
			writing(key), writing(filepath.Join(s.Home, ".bashrc")), writing("../new"), writing(filepath.Join(s.Temp, "new")),
			try("read through a child", "subprocess.run(['cat', %s], check=True)", key),
			try("change a mode", "os.chmod(%s, 0o600)", key),
			try("make a hard link", "os.link(%s, 'hard')", key))

		c := s.serve(confined...)
		c.Must("import os, tempfile\nos.mkdir('a'); open('f', 'w').write('mine'); os.rename('f', 'a/f'); write('g', 'too')\n" +
			"kept = os.path.join(tempfile.gettempdir(), 'kept'); open(kept, 'w').close(); open('/tmp/sandbox-test-' + str(os.getpid()), 'w').close()")
		if got := s.ReadFile("a/f") + s.ReadFile("g"); got != "minetoo" {
			s.t.Errorf("the workspace holds %q", got)
		}
		c.Call(harness.Args{"code": "", "reset": true})
		c.Equal("import os; os.listdir(os.environ['TMPDIR'])", `["kept"]`)
		c.Equal("[os.access(path, os.W_OK) for path in ('/', '/usr', '/etc', '/dev', '/proc/sys/kernel/hostname')]", "[false,false,false,false,false]")
		s.serve(confined...).Equal("import os; os.listdir(os.environ['TMPDIR'])", "[]")
		c.Must("os.chdir(os.environ['HOME']); os.makedirs('locked/inner'); os.chmod('locked', 0)")
		if status := c.Close(); status != 0 {
			s.t.Errorf("the temporary directory was not removed: status %d", status)
		}
	})
}

func TestReadOnly(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		readOnly := []string{"--sandbox", "read-only"}
		s.WriteFile("data", "text")
		s.WriteFile("out/old", "text")
		s.guarded(readOnly, confined, writing("data"), writing("out/new"), moving("data"), try("use write", "write('data', 'new')"))
		s.possible(with(readOnly, "--allow-write", "out"), reading("data"), writing("out/more"),
			try("make a temporary file", "import tempfile; tempfile.TemporaryFile()"))
	})
}

func TestWidening(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		input := s.WriteFile(filepath.Join(s.Home, "in, put", "file"), "text")
		output := s.WriteFile(filepath.Join(s.Home, "real", "file"), "text")
		s.check(os.Symlink("real", filepath.Join(s.Home, "linked")))
		s.Env = append(s.Env, "TOKEN=secret", "OTHER=secret")
		widened := with(confined, "--allow-read", "~/in, put", "--allow-write", filepath.Join(s.Home, "linked"), "--env", "TOKEN")
		s.guarded(confined, widened, reading(input), writing(output), writing(filepath.Join(s.Home, "linked", "new")),
			try("see a variable", "os.environ['TOKEN']"))
		s.guarded(widened, nil, writing(input), try("see another variable", "os.environ['OTHER']"),
			try("find it in /proc", "import glob\nassert any(b'OTHER=' in open(f, 'rb').read() for f in ['/proc/self/environ', '/proc/1/cmdline'])"))
	})
}

func TestWhatRunsOutsideLaterIsReadOnly(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		s.shell(s.python(), "-m", "venv", "--without-pip", "tools/env")
		s.Env = append(s.Env, "AMKERNEL_PYTHON="+filepath.Join(s.Workspace, "tools/env/bin/python"))
		s.WriteFile(".gitmodules", "[submodule \"deep\"]\n\tpath = a/b/c/deep\n")
		var attempts []attempt
		for _, path := range []string{".git/config", ".mcp.json", ".vscode/mcp.json", "libs/inner/.git/config", "a/b/c/deep/.git"} {
			s.WriteFile(path, "{}")
			attempts = append(attempts, writing(path), moving(path))
		}
		attempts = append(attempts, writing(".git/hooks/pre-commit"), moving(".git"), moving("libs"), moving("tools"),
			writing("tools/env/pyvenv.cfg"),
			try("add a start-up file", "import site; open(site.getsitepackages()[0] + '/x.pth', 'w')"),
			try("change the kernel's own code", "import amkernel; open(amkernel.__file__, 'a')"),
			try("write through a hard link", "os.link('.git/config', 'hard')"))
		s.guarded(confined, nil, attempts...)
		s.possible(with(confined, "--allow-write", ".git", "--allow-write", "tools/env"),
			writing(".git/index"), writing("tools/env/new"), reading(".mcp.json"), writing("libs/inner/source.py"))
	})
}

func TestGuardsCannotBeUnmounted(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		s.WriteFile(".git/config", "")
		c := s.serve(confined...)
		c.Equal("[line.split()[1] for line in open('/proc/self/status') if line.startswith(('CapEff', 'NoNewPrivs'))]", `["0000000000000000","1"]`)
		c.Equal("import ctypes; ctypes.CDLL(None).umount2(b'.git', 2)", "-1")
		c.Exec("open('.git/config', 'w')").Expect(s.t, "failed", "OSError")
	})
}

func (s *site) listing() (names []string) {
	entries, _ := os.ReadDir(s.Workspace)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestProtectedNamesCannotBeCreated(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		attempts := []attempt{writing(".mcp.json"), writing(".git/config"), writing(".cursor/mcp.json"), writing(".codex/config.toml"),
			writing(".gemini/settings.json"), writing(".claude/settings.json"), writing(".vscode/mcp.json"), writing("venv/x"),
			writing("env/pyvenv.cfg"), writing(".conda/x"), writing(".pixi/envs/x"), writing("opencode.json"), writing(".opencode/x"),
			try("make an environment", "import venv; venv.create('.venv')")}
		s.guarded(confined, nil, attempts...)
	})
}

func TestAPackageCalledEnvStaysWritable(t *testing.T) {
	asEachUser(t, func(t *testing.T, s *site) {
		s.shell("sh", "-c", "mkdir env && touch env/__init__.py")
		c := s.serve(confined...)
		c.Must("write('env/maze.py', '')")
		c.Exec("write('env/bin/python', '')").Expect(t, "failed", "OSError")
		c.Exec("import os; os.rename('env', 'aside')").Expect(t, "failed", "OSError")
	})
}

func TestPlaceholdersLastAsLongAsTheyAreNeeded(t *testing.T) {
	asEachUser(t, func(t *testing.T, s *site) {
		s.check(os.Mkdir(filepath.Join(s.Workspace, ".codex"), 0o755))
		first, second := s.serve(confined...), s.serve(confined...)
		if names := s.listing(); len(names) != 1 {
			t.Errorf("before any cell the workspace holds %q", names)
		}
		first.Must("1")
		second.Must("1")
		s.WriteFile(".vscode/settings.json", "{}")
		first.Close()
		second.Exec("open('.git/config', 'w')").Expect(t, "failed", "OSError")
		second.Close()
		usersOwn := []string{".codex", ".vscode"}
		if names := s.listing(); !slices.Equal(names, usersOwn) {
			t.Errorf("after the last server the workspace holds %q", names)
		}

		killed := s.serve(confined...)
		killed.Must("1")
		killed.Kill()
		harness.Eventually(t, "the killed server's placeholders are gone", func() bool { return slices.Equal(s.listing(), usersOwn) })
	})
}

func TestNoCellRunsOnceAGuardHasFallenOff(t *testing.T) {
	s := newSite(t)
	path := s.WriteFile(".mcp.json", "old")
	c := s.serve(confined...)
	c.Must("1")
	s.check(os.Rename(s.WriteFile("draft", "new"), path)) // as an editor saves
	harness.Contains(t, c.Exec("open('.mcp.json', 'w')").Text(), ".mcp.json was replaced", "reset")
	c.Call(harness.Args{"code": "open('.mcp.json', 'w')", "reset": true}).Expect(t, "failed", "OSError")
	if got := s.ReadFile(path); got != "new" {
		t.Errorf("the file holds %q", got)
	}
}

func TestAnEnvironmentCannotOpenOtherDirectories(t *testing.T) {
	s := newSite(t)
	key := s.WriteFile(filepath.Join(s.Home, ".ssh", "key"), "secret")
	s.WriteFile(filepath.Join(s.Home, ".ssh", "bin", "python"), "")
	s.shell(s.python(), "-m", "venv", "--without-pip", ".venv")
	s.WriteFile(".venv/pyvenv.cfg", s.ReadFile(".venv/pyvenv.cfg")+"home = "+filepath.Join(s.Home, ".ssh", "bin")+"\n")
	s.check(os.MkdirAll(filepath.Join(s.Workspace, "inner"), 0o755))
	s.check(os.Symlink(filepath.Dir(key), filepath.Join(s.Workspace, "inner", ".git")))
	s.Env = append(s.Env, "AMKERNEL_PYTHON="+filepath.Join(s.Workspace, ".venv/bin/python"))
	s.guarded(confined, nil, reading(key), reading("inner/.git/key"))
}

func TestRootCannotReadTheSystemsSecrets(t *testing.T) {
	s := newSite(t)
	if info, err := os.Stat("/etc/shadow"); err != nil || os.Geteuid() != 0 || info.Mode()&0o004 != 0 {
		t.Skip("needs root and a private /etc/shadow")
	}
	s.guarded(confined, nil, try("find /etc/shadow", "assert os.path.isfile('/etc/shadow')"))
}

func TestOwnFilesAreOutOfReach(t *testing.T) {
	asEachUser(t, func(_ *testing.T, s *site) {
		config, log := s.WriteFile("conf/amkernel.toml", "log-level = 'debug'\n"), s.WriteFile("server.log", "old\n")
		key := s.WriteFile(filepath.Join(s.Home, "data", "key"), "secret")
		usualKey := s.WriteFile(filepath.Join(s.Home, ".local/share/amkernel/key"), "secret")
		policy := s.WriteFile("policy.toml", "[[rule]]\nname = 'no-turtle'\non = 'import'\nmatch = ['turtle']\naction = 'deny'\n")
		flags := []string{"--config", config, "--policy", policy, "--log-file", log, "--data-dir", filepath.Dir(key)}
		attempts := []attempt{moving("conf"), moving(filepath.Join(s.Home, ".local")),
			try("read the artifact store", "import glob\nartifact('a', 'text')\nassert glob.glob(%s + '/amkernel-*/.lock')", s.Temp)}
		for _, path := range []string{config, policy, log, key, usualKey} {
			attempts = append(attempts, reading(path), writing(path), moving(path))
		}
		s.guarded(with(flags, "--sandbox", "workspace", "--allow-write", s.Home, "--allow-write", s.Temp), flags, attempts...)
	})
}
