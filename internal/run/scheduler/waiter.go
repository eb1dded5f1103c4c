package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"amkernel/internal/run/kernel"
)

// ErrDetached is Await's answer to Call.Detach.
var ErrDetached = errors.New("the call was detached from its cell")

// A Waiter is a submitted call.
type Waiter struct {
	ctx  context.Context
	call Call
	lane *lane
	job  *job // nil if it waits for a message
	owns bool // it sent the cell, so cancelling it stops the cell

	after   <-chan struct{} // the reply that has to be settled before this one is made
	settled chan struct{}
}

func (w *Waiter) attach(j *job) {
	w.job, j.waiter = j, w
	j.cell.Listen(w.call.Listener)
}

func (w *Waiter) cancelled() bool { return w.ctx.Err() != nil && !callerGone(w.ctx) }

// Await returns the call's reply, which the caller must Settle. An error is a Refusal, ErrDetached, the cause of the
// call's context, or a fault of our own.
func (w *Waiter) Await() (*Reply, error) {
	var expired <-chan time.Time
	if w.call.Wait != UntilDone {
		timer := time.NewTimer(time.Until(w.call.Arrived.Add(w.call.Wait)))
		defer timer.Stop()
		expired = timer.C
	}
	if w.job == nil {
		return w.awaitMessage(expired)
	}
	select {
	case <-w.job.done:
		return w.deliver()
	case <-w.ctx.Done():
		return nil, w.leave()
	case <-w.call.Detach:
		if w.detach() {
			return nil, ErrDetached
		}
		return w.deliver()
	case <-expired:
		return w.giveUp()
	}
}

// deliver answers with the outcome of a finished job. Replies to one agent from one kernel are made in order.
func (w *Waiter) deliver() (*Reply, error) {
	if w.job.err != nil {
		return nil, w.job.err
	}
	if w.after != nil {
		<-w.after
	}
	w.lane.mu.Lock()
	defer w.lane.mu.Unlock()
	if w.job.waiter != w {
		return nil, context.Cause(w.ctx) // another call has taken over
	}
	return w.reply(w.job.outcome), nil
}

// leave handles a cancel or a lost connection.
func (w *Waiter) leave() error {
	l, j := w.lane, w.job
	l.mu.Lock()
	defer l.mu.Unlock()
	defer close(w.settled)
	if j.waiter != w {
		return context.Cause(w.ctx) // another call has taken over
	}
	if w.owns && w.cancelled() && !l.withdraw(j) {
		j.cell.Interrupt()
	}
	w.release()
	return context.Cause(w.ctx)
}

// release stops waiting for the job, whose outcome will go to the inbox.
func (w *Waiter) release() {
	j := w.job
	if j.waiter = nil; !j.finished() {
		j.cell.Listen(nil)
		w.lane.yieldToReplacement()
	} else if j.outcome != nil {
		w.lane.inbox(w.call.Agent).keep(j.outcome, j.answeredRunning)
	}
}

// detach leaves the cell to run as one that has answered `running`. It fails if the cell has ended.
func (w *Waiter) detach() bool {
	w.lane.mu.Lock()
	defer w.lane.mu.Unlock()
	if w.job.waiter != w {
		return true
	}
	if w.job.finished() {
		return false
	}
	w.job.answeredRunning = true
	w.release()
	return true
}

// giveUp answers a call whose wait has run out.
func (w *Waiter) giveUp() (*Reply, error) {
	l, j := w.lane, w.job
	l.mu.Lock()
	if l.withdraw(j) {
		defer l.mu.Unlock()
		return nil, Refusal{fmt.Errorf("`wait` ran out while this call was queued: %s. Call with empty `code` to wait for a cell of yours, "+
			"with `interrupt: true` to stop it, or with another `kernel`", l.describeCurrent())}
	}
	l.mu.Unlock()
	if j.finished() || j.frees {
		<-j.done
		return w.deliver()
	}
	glimpse := l.kernel.Glimpse(j.cell)
	if w.cancelled() && w.owns {
		j.cell.Interrupt()
	}
	l.mu.Lock()
	if j.finished() && glimpse.Empty() {
		l.mu.Unlock()
		return w.deliver()
	}
	defer l.mu.Unlock()
	// Once output is cut this is the answer, even if the cell has just ended: an empty cell collects the rest.
	reply := w.reply(glimpse)
	if j.waiter == w {
		j.answeredRunning = true
		w.release()
	}
	return reply, nil
}

// Cell is the cell that the call waits for: nil if that has ended already, or if the call waits for a message.
func (w *Waiter) Cell() *kernel.Cell {
	if w.job == nil {
		return nil
	}
	return w.job.cell
}
