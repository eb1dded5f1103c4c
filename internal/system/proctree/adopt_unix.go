//go:build unix

package proctree

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Adopted is a child of the keeper that outlasts Kill, but not Close.
type Adopted struct {
	ending
	tree *Tree
	pid  int
}

// Adopt takes a process that the leader cloned with CLONE_PARENT out of the tree.
func (t *Tree) Adopt(pid int) (*Adopted, error) {
	adopted := &Adopted{ending: ending{done: make(chan struct{})}, tree: t, pid: pid}
	// It is registered first, because its exit may follow the reply at once.
	t.mu.Lock()
	if t.adopted[pid] != nil {
		t.mu.Unlock()
		return nil, fmt.Errorf("process %d is adopted already", pid)
	}
	t.adopted[pid] = adopted
	t.mu.Unlock()
	if _, err := t.request(message{kind: adopt, a: int64(pid)}); err != nil {
		t.mu.Lock()
		delete(t.adopted, pid)
		t.mu.Unlock()
		return nil, fmt.Errorf("cannot adopt process %d: %w", pid, err)
	}
	return adopted, nil
}

// Wake sends SIGUSR1, or returns os.ErrProcessDone.
func (a *Adopted) Wake() error { return a.signal(unix.SIGUSR1) }

// Kill ends the copy, if it still lives.
func (a *Adopted) Kill() error { return unlessDone(a.signal(unix.SIGKILL)) }

func (a *Adopted) signal(sig unix.Signal) error {
	if a.ended() {
		return os.ErrProcessDone
	}
	_, err := a.tree.request(message{kind: signalAdopted, a: int64(sig), b: int64(a.pid)})
	return err
}
