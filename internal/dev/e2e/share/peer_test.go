//go:build unix

package share

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

// Modes do not keep root out of a directory, so only the host's check of its peer stands in the way.
func TestHostServesOnlyItsOwnUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("starting a host as another user needs root")
	}
	s := newSite(t)
	const other = 65534
	home, err := os.MkdirTemp("", "peer")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	binary := filepath.Join(home, "amkernel")
	if err := errors.Join(os.Chown(home, other, other), exec.Command("cp", harness.Binary(), binary).Run(), os.Chmod(binary, 0o755)); err != nil {
		t.Fatal(err)
	}
	asOther := func(arguments ...string) string {
		cmd := exec.Command(binary, append(arguments, "--data-dir", home)...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: other, Gid: other}}
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%q: %v: %s", arguments, err, output)
		}
		return string(output)
	}
	asOther("serve", "--share", name)
	defer asOther("stop", name, "--discard")
	harness.Contains(t, asOther("status"), "share team: running")

	harness.Contains(t, s.refused("serve", "--share", name, "--data-dir", home), "belongs to another user")
	conn, err := net.Dial("unix", filepath.Join(home, "share", name, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, `{"op":"status"}`)
	if answer, _ := io.ReadAll(conn); len(answer) > 0 {
		t.Errorf("the host answered another user: %s", answer)
	}
}
