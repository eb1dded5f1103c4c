//go:build unix

package core

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"amkernel/internal/dev/harness"
)

func TestScripts(t *testing.T) {
	m := newMachine(t)
	bin := filepath.Join(m.Home, "bin")
	if err := os.Mkdir(bin, 0o755); err != nil || os.Symlink(harness.Binary(), filepath.Join(bin, "amkernel")) != nil {
		t.Fatal("cannot link the binary:", err)
	}
	testscript.Run(t, testscript.Params{
		Dir: harness.Testdata(t, "scripts", "core"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", m.Home)
			env.Setenv("PYTHON", harness.Python(t))
			env.Setenv("AMKERNEL_PYTHON", harness.Python(t))
			env.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
			return nil
		},
	})
}
