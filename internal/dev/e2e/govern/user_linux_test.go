package govern_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

// Root passes every permission check, so under root the whole suite runs once more as another user.
func TestAsOrdinaryUser(t *testing.T) {
	const nobody, python = 65534, "/usr/bin/python3"
	if _, err := os.Stat(python); os.Geteuid() != 0 || err != nil {
		t.Skip("needs root, and " + python)
	}
	t.Parallel()
	dir := t.TempDir()
	suite, binary := filepath.Join(dir, "suite"), filepath.Join(dir, "amkernel")
	self, err := os.Executable()
	for _, err := range []error{
		err, os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, nobody, nobody),
		// Copied by another process: a descriptor open for writing here could leak into a fork and block the exec.
		exec.Command("install", self, suite).Run(), exec.Command("install", harness.Binary(), binary).Run(),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(suite, "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TEST_PYTHON=" + python, "TEST_AMKERNEL=" + binary}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	harness.Contains(t, string(output), "--- PASS: TestVerify ")
}
