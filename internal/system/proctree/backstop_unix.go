//go:build unix

package proctree

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

// backstopScript waits for the server to die, and gives the keeper its turn. It kills the group only if the keeper is
// gone too. It has seen the group exist all along, so the id is still that group's.
const backstopScript = `trap '' HUP INT QUIT TERM
read -r nothing
while kill -0 -$2; do
	kill -0 $1 || { kill -KILL -$2; break; }
	sleep 0.1
done`

// addBackstop ends the leader's group if server and keeper are killed together, on a system without a parent-death signal.
func (t *Tree) addBackstop() {
	if runtime.GOOS == "linux" {
		return
	}
	if _, dismiss, err := startBackstop(t.family.keeper, t.family.leader); err == nil { // the keeper alone is nearly as good
		go func() {
			<-t.Done()
			dismiss()
		}()
	}
}

// startBackstop starts a shell, which quitting everything called amkernel does not reach. It acts when alive is closed.
func startBackstop(keeper, group int) (alive *os.File, dismiss func(), err error) {
	watched, alive, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer watched.Close()
	shell := exec.Command("/bin/sh", "-c", backstopScript, "backstop", strconv.Itoa(keeper), strconv.Itoa(group))
	shell.Stdin, shell.Dir, shell.Env, shell.SysProcAttr = watched, "/", []string{"PATH=/bin:/usr/bin"}, &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		_ = alive.Close()
		return nil, nil, err
	}
	return alive, func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
		_ = alive.Close()
	}, nil
}
