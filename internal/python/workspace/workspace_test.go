//go:build unix

package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"my project", "a", "a,b", "${odd}", "here"} {
		if err := os.Mkdir(filepath.Join(home, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmp.Or(os.Symlink("a", home+"/link"), os.WriteFile(home+"/file", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, flag, claude, cursor, cwd, want, says string }{
		{name: "current directory", want: "@/here"},
		{name: "started in the root", cwd: "/", want: "@"},
		{name: "the root on purpose", flag: "/", want: "/"},
		{name: "tilde, quotes, slash", flag: ` "~/my project/" `, claude: "@/a", want: "@/my project"},
		{name: "relative, through a link", flag: "../link", want: "@/a"},
		{name: "Claude Code", claude: "@/a", cursor: "@/a,b", want: "@/a"},
		{name: "Cursor, several folders", cursor: "@/a,@/here", want: "@/a"},
		{name: "Cursor, a comma in the name", cursor: "@/a,b,@/here", want: "@/a,b"},
		{name: "really named like a variable", flag: "@/${odd}", want: "@/${odd}"},
		{name: "unexpanded", flag: "${workspaceFolder}/x", says: "did not expand ${workspaceFolder}"},
		{name: "missing", flag: "~/gone", says: "@/gone does not exist"},
		{name: "missing, from the client", claude: "@/gone", says: "from CLAUDE_PROJECT_DIR"},
		{name: "a file", flag: "@/file", says: "not a directory"},
	} {
		t.Run(c.name, func(t *testing.T) {
			at := strings.NewReplacer("@", home).Replace
			t.Setenv("HOME", home)
			t.Setenv("CLAUDE_PROJECT_DIR", at(c.claude))
			t.Setenv("WORKSPACE_FOLDER_PATHS", at(c.cursor))
			t.Chdir(cmp.Or(c.cwd, home+"/here"))
			got, err := Resolve(at(c.flag))
			if got != at(c.want) || c.says != "" && (err == nil || !strings.Contains(err.Error(), at(c.says))) {
				t.Fatalf("got %q, %v; want %q, %q", got, err, c.want, c.says)
			}
		})
	}
}
