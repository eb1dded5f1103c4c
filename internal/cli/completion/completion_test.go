package completion

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func grammar() *kong.Node {
	var root struct {
		Level string `enum:"debug,info" default:"info" short:"l" help:"How much to log. Never code."`
		Serve struct {
			Share  bool
			Secret bool `hidden:""`
			Cwd    string
		} `cmd:"" help:"Serve MCP."`
		Audit struct {
			Show   struct{} `cmd:""`
			Verify struct{} `cmd:""`
		} `cmd:""`
		Install struct {
			Clients []string `arg:"" enum:"codex,cursor"`
		} `cmd:""`
		Host struct{} `cmd:"" hidden:""`
	}
	return kong.Must(&root).Model.Node
}

func suggest(shell, line string) string {
	var out strings.Builder
	Suggest(&out, grammar(), shell, strings.Split(line, " "))
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", "|")
}

func TestSuggest(t *testing.T) {
	for _, c := range [][3]string{
		{"bash", "", "serve|audit|install"},
		{"bash", "audit v", "verify"},
		{"bash", "serve --s", "--share"},
		{"bash", "serve --share -l ", "debug|info"},
		{"bash", "--level =", "debug|info"},
		{"bash", "--level = d", "debug"},
		{"bash", "--level = debug a", "audit"},
		{"bash", "install codex cu", "cursor"},
		{"bash", "serve --cwd ", ""},
		{"bash", "serve -- --", ""},
		{"zsh", "--level=i", "--level=info"},
		{"zsh", "--l", "--level:How much to log"},
		{"fish", "s", "serve\tServe MCP"},
	} {
		if got := suggest(c[0], c[1]); got != c[2] {
			t.Errorf("%s %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func FuzzSuggest(f *testing.F) {
	for _, line := range []string{"", "= =", "serve --level=", "-\x00 --"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if got := suggest("bash", line); strings.Contains(got, "secret") || strings.Contains(got, "host") {
			t.Errorf("something hidden was offered: %s", got)
		}
	})
}
