package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestClaudeDesktopFileOnEachPlatform(t *testing.T) {
	const (
		plain   = "AppData/Roaming/Claude/claude_desktop_config.json"
		private = "AppData/Local/Packages/Claude_pzs8/LocalCache/Roaming/Claude/"
	)
	for _, c := range []struct {
		goos  string
		there []string
		want  string
	}{
		{"linux", nil, ".config/Claude/claude_desktop_config.json"},
		{"darwin", nil, "Library/Application Support/Claude/claude_desktop_config.json"},
		{"windows", nil, plain},
		{"windows", []string{private}, private + "claude_desktop_config.json"},
		{"windows", []string{private, plain}, plain},
		{"windows", []string{private + "claude_desktop_config.json", plain}, private + "claude_desktop_config.json"},
	} {
		home := t.TempDir()
		for _, path := range c.there {
			if err := os.MkdirAll(filepath.Join(home, path), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		if got := (places{c.goos, home, func(string) string { return "" }}).claudeDesktopFile(); got != filepath.Join(home, c.want) {
			t.Errorf("%s with %q: got %s", c.goos, c.there, got)
		}
	}
}

func TestQuotedWordsSurviveAShell(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	words := []string{"plain", "", "it's $HOME", "~/a b*", "`echo x`;", "tab\t'\"\\\n\x1b[0m", "é"}
	output, err := exec.Command("bash", "-c", `printf '%s|' `+Quote(words...)).Output()
	if want := strings.Join(words, "|") + "|"; string(output) != want {
		t.Fatalf("got %q, %v; want %q", output, err, want)
	}
}

func TestAFileThatChangedMeanwhileIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("first")
	file, err := readSettings(path)
	if err != nil {
		t.Fatal(err)
	}
	write("the client's")
	_, err = file.replace([]byte("ours"), 0o600)
	if now, _ := os.ReadFile(path); err == nil || string(now) != "the client's" {
		t.Fatalf("got %v, and the file holds %q", err, now)
	}
}
