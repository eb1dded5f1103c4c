//go:build unix

package proctree

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestBackstopEndsTheGroupOnceServerAndKeeperAreGone(t *testing.T) {
	keeper, leader := exec.Command("sleep", "300"), exec.Command("sleep", "300")
	for _, process := range []*exec.Cmd{keeper, leader} {
		process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = process.Process.Kill() }()
	}
	alive, dismiss, err := startBackstop(keeper.Process.Pid, leader.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	defer dismiss()
	_ = alive.Close() // as the server's death does
	_ = keeper.Process.Kill()
	_ = keeper.Wait()
	if err := leader.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the leader ended with %v", err)
	}
}
