//go:build unix

package proctree

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Tree is a leader and what it starts. Its methods are safe for concurrent use.
type Tree struct {
	ending
	control *os.File
	family  family        // for when the keeper fails; under a wrapper, its keeper is the wrapper
	gone    chan struct{} // closed once the keeper is reaped

	closeOnce sync.Once
	closeErr  error

	mu      sync.Mutex
	reaping bool // the keeper's pid proves nothing any more
	lastID  int64
	waiting map[int64]chan message
}

// Pid is the leader's, as the keeper sees it.
func (t *Tree) Pid() int { return t.family.leader }

// Signal signals the leader alone, or returns os.ErrProcessDone.
func (t *Tree) Signal(s Signal) error {
	_, err := t.request(message{kind: signalLeader, a: int64(s.number())})
	return err
}

// InterruptYounger sends SIGINT to the members of the group, but for the
// leader, that started within age.
func (t *Tree) InterruptYounger(age time.Duration) error {
	return t.order(message{kind: interruptYounger, a: int64(age)})
}

// Terminate asks the tree to end, even if it is stopped.
func (t *Tree) Terminate() error { return errors.Join(t.signalTree(unix.SIGTERM), t.Continue()) }

// Kill ends the tree, but not adopted copies.
func (t *Tree) Kill() error {
	err := t.signalTree(unix.SIGKILL)
	if errors.Is(err, errKeeperSilent) {
		return t.takeOver()
	}
	return err
}

// Stop suspends the tree, with its memory kept.
func (t *Tree) Stop() error { return t.signalTree(unix.SIGSTOP) }

// Continue undoes Stop.
func (t *Tree) Continue() error { return t.signalTree(unix.SIGCONT) }

func (t *Tree) signalTree(sig unix.Signal) error {
	return t.order(message{kind: signalTree, a: int64(sig)})
}

// Usage measures the tree now.
func (t *Tree) Usage() (Usage, error) {
	answer, err := t.request(message{kind: measure})
	if errors.Is(err, os.ErrProcessDone) {
		return Usage{}, nil
	}
	return Usage{Processes: int(answer.a), Bytes: answer.b}, err
}

// Close kills the tree and the adopted copies, and ends the keeper. It waits
// for them only briefly: a killed process that is slow to give back its memory
// is no failure.
func (t *Tree) Close() error {
	t.closeOnce.Do(func() {
		// To the keeper this looks the same as our death.
		if raw, err := t.control.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
		}
		t.wakeKeeper()
		select {
		case <-t.gone:
		case <-time.After(closeWait):
			if err := t.takeOver(); err != nil {
				t.closeErr = fmt.Errorf("cannot end the process group %d: %w", t.Pid(), err)
			}
		}
	})
	return t.closeErr
}
