//go:build unix

package proctree

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A keeper that is slow to answer may have been stopped, so it is continued
// at each nudge, and given up after answerWait.
const (
	nudgeEvery = 50 * time.Millisecond
	answerWait = 10 * time.Second
)

var errKeeperSilent = errors.New("the keeper process does not answer")

// request returns os.ErrProcessDone if its target is gone.
func (t *Tree) request(m message) (message, error) {
	answers := make(chan message, 1)
	t.mu.Lock()
	t.lastID++
	m.id = t.lastID
	t.waiting[m.id] = answers
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		delete(t.waiting, m.id)
		t.mu.Unlock()
	}()
	_ = m.write(t.control) // if this fails, gone is about to be closed
	for range answerWait / nudgeEvery {
		select {
		case answer := <-answers:
			if errors.Is(answer.err(), unix.ESRCH) {
				return answer, os.ErrProcessDone
			}
			return answer, answer.err()
		case <-t.gone:
			return message{}, os.ErrProcessDone
		case <-time.After(nudgeEvery):
			t.wakeKeeper()
		}
	}
	return message{}, errKeeperSilent
}

// order is a request that has nothing left to do once its target is gone.
func (t *Tree) order(m message) error {
	_, err := t.request(m)
	return unlessDone(err)
}

func unlessDone(err error) error {
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}

// listen follows the keeper until it ends, and cleans up after it if need be.
func (t *Tree) listen() {
	for {
		m, err := readMessage(t.control)
		if err != nil {
			_ = t.takeOver()
			break
		}
		if m.kind == closed {
			break
		}
		t.dispatch(m)
	}
	t.control.Close()
	t.reapKeeper()
	t.end(exitOf(unix.WaitStatus(unix.SIGKILL)))
	close(t.gone)
}

func (t *Tree) dispatch(m message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m.kind == reply {
		if answers := t.waiting[m.id]; answers != nil {
			delete(t.waiting, m.id)
			answers <- m
		}
		return
	}
	exit := exitOf(unix.WaitStatus(m.a))
	exit.OverMemory = m.b == 1
	t.end(exit)
}

func (t *Tree) wakeKeeper() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reaping {
		_ = unix.Kill(t.family.keeper, unix.SIGCONT)
	}
}

// takeOver kills the tree from here, and then the keeper. Adopted copies are left
// to notice by themselves when their owner lets go of them.
func (t *Tree) takeOver() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reaping {
		return nil
	}
	err := t.family.signal(unix.SIGKILL)
	_ = unix.Kill(t.family.keeper, unix.SIGKILL)
	return err
}

// reapKeeper kills it first, as a wrapper may linger.
func (t *Tree) reapKeeper() Exit {
	t.mu.Lock()
	t.reaping = true
	t.mu.Unlock()
	_ = unix.Kill(t.family.keeper, unix.SIGKILL)
	_, status, _ := wait4(t.family.keeper, 0)
	return exitOf(status)
}
