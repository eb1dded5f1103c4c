package setup

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/testscript"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// TestScripts runs each script with a home directory at $WORK/home and a PATH that holds no client.
func TestScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts spell paths with slashes; TestEveryClient covers Windows")
	}
	python := harness.Python(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			bin := filepath.Join(env.WorkDir, "bin")
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, "HOME="+home, "PATH="+bin, "PYTHON="+python, "SELF="+filepath.Join(bin, "amkernel"))
			for _, dir := range []string{bin, home} {
				if err := os.MkdirAll(dir, 0o755); err != nil {
					return err
				}
			}
			return os.Symlink(harness.Binary(), filepath.Join(bin, "amkernel"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"mode": func(ts *testscript.TestScript, _ bool, args []string) {
				info, err := os.Lstat(ts.MkAbs(args[1]))
				ts.Check(err)
				if !strings.HasPrefix(info.Mode().String(), args[0]) {
					ts.Fatalf("%s has mode %s", args[1], info.Mode())
				}
			},
		},
	})
}

// configDir is where desktop applications keep their settings, below the home directory.
func configDir() string {
	return map[string]string{"linux": ".config", "darwin": "Library/Application Support", "windows": "AppData/Roaming"}[runtime.GOOS]
}

// TestEveryClient starts what install wrote as a desktop client would: from the root directory, with a short PATH.
func TestEveryClient(t *testing.T) {
	for _, c := range []struct{ name, file, key string }{
		{"claude-desktop", configDir() + "/Claude/claude_desktop_config.json", "mcpServers"},
		{"cursor", ".cursor/mcp.json", "mcpServers"},
		{"claude-code", ".claude.json", "mcpServers"},
		{"vscode", configDir() + "/Code/User/mcp.json", "servers"},
		{"codex", ".codex/config.toml", "mcp_servers"},
		{"gemini", ".gemini/settings.json", "mcpServers"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			const project = "my 'projé' & co"
			m.WriteFile(project+"/note.txt", "found")
			if _, stderr, status := m.Run("install", c.name, "--", "--cwd", project, "--python="+harness.Python(t)); status != 0 {
				t.Fatal(stderr)
			}
			path := filepath.Join(m.Home, c.file)
			decode := json.Unmarshal
			if c.name == "codex" {
				decode = toml.Unmarshal
			}
			var settings map[string]map[string]struct {
				Command string
				Args    []string
			}
			if err := decode([]byte(m.ReadFile(path)), &settings); err != nil {
				t.Fatal(err)
			}
			entry := settings[c.key]["amkernel"]
			cmd := exec.Command(entry.Command, entry.Args...)
			cmd.Dir, cmd.Env = string(filepath.Separator), slices.Concat(m.Env, []string{"PATH=", "AMKERNEL_PYTHON="})
			client := m.Attach(cmd)
			client.Initialize("test", "2025-11-25", nil)
			client.Equal("read('note.txt')", `"found"`)

			if _, stderr, status := m.Run("uninstall", c.name); status != 0 || strings.Contains(m.ReadFile(path), "amkernel") {
				t.Fatalf("%s\n%s", stderr, m.ReadFile(path))
			}
		})
	}
}

func TestCodexIsToldToPassOnEverySetting(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	path := m.WriteFile(filepath.Join(m.Home, ".codex", "config.toml"),
		"[mcp_servers.amkernel]\ncommand = 'old'\nenv_vars = ['MINE', {name = 'NO_PROXY', source = 'local'}]\n")
	m.Run("install", "codex")
	written := m.ReadFile(path)
	harness.Contains(t, written, `["MINE", {"name" = "NO_PROXY", "source" = "local"}, `, `"XDG_DATA_HOME"`, `"https_proxy"`, `"SSL_CERT_FILE"`, `"VIRTUAL_ENV"`, `"CONDA_PREFIX"`)
	help, _, _ := m.Run("serve", "--help")
	flags := regexp.MustCompile(`(?m)^ {2,6}--([a-z-]+)`).FindAllStringSubmatch(help, -1)
	for _, flag := range flags {
		if flag[1] != "version" {
			harness.Contains(t, written, `"AMKERNEL_`+strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_"))+`"`)
		}
	}
	if again, _, _ := m.Run("install", "codex"); len(flags) < 20 || strings.Count(written, "NO_PROXY") != 1 || !strings.Contains(again, "nothing changed") {
		t.Errorf("with %d flags, a second install said %q of:\n%s", len(flags), again, written)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const jsonFile = "{\n    // mine\n    \"mcpServers\": {\n        \"other\": {\"command\": \"x\", \"n\": 12345678901234567890.0}, /* kept */\n    },\n    \"z\": [1,],\n}\n"
	const tomlFile = "# mine\nmodel = 'o'\n\n[mcp_servers.other] # kept\ncommand = \"x\"\n"
	for client, c := range map[string]struct{ file, text string }{"cursor": {".cursor/mcp.json", jsonFile}, "codex": {".codex/config.toml", tomlFile}} {
		for _, original := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n"), strings.TrimSpace(c.text)} {
			m := harness.NewMachine(t)
			path := m.WriteFile(filepath.Join(m.Home, c.file), original)
			_, stderr, _ := m.Run("install", client)
			installed := m.ReadFile(path)
			harness.Contains(t, installed, `["serve"]`, "mine", "kept")
			if crlf := strings.Count(installed, "\r\n"); crlf != 0 && crlf != strings.Count(installed, "\n") {
				t.Errorf("mixed line ends in %q", installed)
			}
			m.Run("uninstall", client)
			if got := m.ReadFile(path); got != original {
				t.Errorf("%s\n got %q\nwant %q", stderr, got, original)
			}
		}
	}
}
