package stdio

import (
	"context"
	"sync"
	"time"
)

// A Ticket goes with one request from the moment it is read. The SDK runs handlers concurrently; tickets give them
// back their arrival order, and tell them whether their reply was written.
type Ticket struct {
	arrived time.Time

	ctx      context.Context
	cancel   context.CancelCauseFunc
	previous <-chan struct{} // of the last request with the same method
	released chan struct{}

	mu        sync.Mutex
	onSettled []func(written bool)
}

// Context ends when the client cancels the request, or with Options.Gone as its cause when the connection is lost.
func (t *Ticket) Context() context.Context { return t.ctx }

// Arrived is when the request was read.
func (t *Ticket) Arrived() time.Time { return t.arrived }

// AwaitTurn returns once every earlier request of this method has been released or answered.
func (t *Ticket) AwaitTurn() {
	if t.previous != nil {
		<-t.previous
	}
}

// Release lets the next request of this method have its turn before this one is answered.
func (t *Ticket) Release() {
	t.AwaitTurn()
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-t.released:
	default:
		close(t.released)
	}
}

// OnSettled registers, while the handler runs, a function to be called once its reply is written or is sure not to be.
func (t *Ticket) OnSettled(settled func(written bool)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onSettled = append(t.onSettled, settled)
}

func (t *Ticket) settle(written bool) {
	t.mu.Lock()
	callbacks := t.onSettled
	t.onSettled = nil
	t.mu.Unlock()
	for _, settled := range callbacks {
		settled(written)
	}
	t.Release()
	t.cancel(nil)
}
