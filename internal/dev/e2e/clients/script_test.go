package clients

import (
	"testing"

	"amkernel/internal/dev/harness"
)

func TestAScriptsExitIsASuccessOnlyWhereItIsForPython(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	for code, succeeds := range map[string]bool{"0": true, "": true, "3": false, "'0'": false} {
		script := m.WriteFile("script.py", "import sys\nprint('done')\nsys.exit("+code+")\n")
		stdout, stderr, status := m.Run("exec", "-f", script)
		if stdout != "done\n" || (status == 0) != succeeds || (stderr == "") != succeeds {
			t.Errorf("sys.exit(%s) gave status %d, %q and %q", code, status, stdout, stderr)
		}
	}
}
