package proctree_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"amkernel/internal/dev/harness"
	"amkernel/internal/system/proctree"
)

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

func TestBatchFileArgumentsStayText(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "my tool")
	check(t, os.WriteFile(script+".cmd", []byte(`@"`+harness.Python(t)+`" -Sc "import sys; print(*sys.argv[1:], sep=';')" %*`+"\r\n"), 0o644))
	args := []string{"-y", "@scope/name", "two words", "a&b", "x|y>z", `C:\a b\`, "", `{"key":"a&b"}`}
	if !underWine() { // its cmd.exe expands what %* gives a second time
		args = append(args, "%PATH%")
	}
	output, stdout := pipe(t)
	tree, err := proctree.Start(proctree.Spec{Path: script, Args: args, Stdout: stdout, Stderr: stdout})
	check(t, err)
	defer tree.Close()
	stdout.Close()
	got, _ := io.ReadAll(output)
	if want := strings.Join(args, ";"); strings.TrimSpace(string(got)) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := proctree.Start(proctree.Spec{Path: script, Args: []string{"a\nb"}}); err == nil {
		t.Error("a line break was let through")
	}
}
