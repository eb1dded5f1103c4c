package kernel

import "sync"

// A latch is an event that happens at most once.
type latch struct {
	c   chan struct{}
	set func()
}

func newLatch() latch {
	c := make(chan struct{})
	return latch{c, sync.OnceFunc(func() { close(c) })}
}

func (l latch) isSet() bool {
	select {
	case <-l.c:
		return true
	default:
		return false
	}
}

// nudge wakes the reader of a channel with room for one, unless it is about to wake anyway.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
