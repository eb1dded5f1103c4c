package scheduler

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	result "amkernel/internal/output/reply"
	"amkernel/internal/run/kernel"
)

const (
	maxQueuedCalls = 10_000
	maxQueuedBytes = 256 << 20
)

// A lane is one kernel with its queue. It has a goroutine only while it has a current job.
type lane struct {
	*Scheduler
	name   string
	kernel *kernel.Kernel

	current     *job
	queue       []*job
	queuedBytes int
	inboxes     map[string]*inbox // by agent
	idle        *time.Timer
	freed       bool
}

func (l *lane) enqueue(w *Waiter) error {
	call := &w.call
	running := l.runningCell()
	switch {
	case len(l.queue) >= maxQueuedCalls || l.queuedBytes+len(call.Code) > maxQueuedBytes:
		return fmt.Errorf("the queue of kernel %q is full (%d calls or 256 MiB of code)", l.name, maxQueuedCalls)
	case call.Restore && running != nil && running.abandoned() && !l.kernel.HasCheckpoint():
		return errors.New("there is no checkpoint to restore, so the running cell was left alone")
	case call.Interrupt && running != nil:
		running.cell.Interrupt()
	}
	j := &job{cell: kernel.NewCell(call.Order), frees: call.Reset && call.empty() && l.name != DefaultKernel, done: make(chan struct{})}
	w.attach(j)
	w.owns = true
	l.add(j)
	l.yieldToReplacement()
	return nil
}

func (l *lane) add(j *job) {
	if l.current != nil {
		l.queue = append(l.queue, j)
		l.queuedBytes += j.size()
		return
	}
	if l.idle != nil {
		l.idle.Stop()
	}
	l.current = j
	l.workers.Go(func() {
		for next := j; next != nil; {
			l.perform(next)
			next = l.advance()
		}
	})
}

func (l *lane) addChore(chore func(*kernel.Kernel)) *job {
	j := &job{chore: chore, done: make(chan struct{})}
	l.add(j)
	return j
}

func (l *lane) runningCell() *job {
	if l.current == nil || l.current.cell == nil {
		return nil
	}
	return l.current
}

// yieldToReplacement ends an abandoned cell that holds up a reset or a restore.
func (l *lane) yieldToReplacement() {
	running := l.runningCell()
	if running != nil && running.abandoned() && slices.ContainsFunc(l.queue, func(j *job) bool {
		return j.cell != nil && (j.cell.Reset || j.cell.Restore && l.kernel.HasCheckpoint())
	}) {
		running.cell.End()
	}
}

// perform runs without the lock; nobody reads the job's outcome before advance closes done.
func (l *lane) perform(j *job) {
	defer func() {
		if fault := recover(); fault != nil {
			l.config.Kernel.Log.Error("a job panicked", "panic", fault, "stack", string(debug.Stack()))
			j.outcome, j.err = nil, fmt.Errorf("%v", fault)
			_, _ = l.kernel.Close()
		}
	}()
	switch {
	case j.chore != nil:
		j.chore(l.kernel)
	case j.frees:
		j.outcome = l.closeKernel(l.kernel)
		j.outcome.Notices = append(j.outcome.Notices, fmt.Sprintf("Kernel %q is closed and its place is free. Calling it again starts a new one.", l.name))
	default:
		if j.outcome, j.err = l.kernel.Run(j.cell); j.err != nil {
			j.err = Refusal{j.err}
		}
	}
}

func (l *lane) closeKernel(k *kernel.Kernel) *result.Outcome {
	outcome, err := k.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanupErr = errors.Join(l.cleanupErr, err)
	return outcome
}

// advance finishes the current job and returns the next, if any.
func (l *lane) advance() *job {
	l.mu.Lock()
	defer l.mu.Unlock()
	finished := l.current
	l.finish(finished)
	for l.current = nil; l.current == nil && len(l.queue) > 0; {
		next := l.queue[0]
		l.withdraw(next)
		// Its waiter may not have woken yet.
		if w := next.waiter; w != nil && w.cancelled() {
			next.err = w.ctx.Err()
			close(next.done)
		} else {
			l.current = next
		}
	}
	switch {
	case l.current != nil:
		l.yieldToReplacement()
	case finished.frees:
		l.freed = true
	case finished.cell != nil && l.config.IdleHibernate > 0:
		l.armHibernation()
	}
	return l.current
}

func (l *lane) finish(j *job) {
	if j.outcome != nil {
		box := l.inbox(j.cell.Agent)
		if j.waiter == nil {
			box.keep(j.outcome, j.answeredRunning)
			l.agent(j.cell.Agent).wake()
		} else {
			j.waiter.after, box.lastReply = box.lastReply, j.waiter.settled
		}
	}
	close(j.done)
}

// withdraw takes a job out of the queue, and reports whether it was there.
func (l *lane) withdraw(j *job) bool {
	i := slices.Index(l.queue, j)
	if i < 0 {
		return false
	}
	l.queue = slices.Delete(l.queue, i, i+1)
	l.queuedBytes -= j.size()
	return true
}

func (l *lane) armHibernation() {
	var timer *time.Timer
	timer = time.AfterFunc(l.config.IdleHibernate, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.idle == timer && l.current == nil && !l.closed {
			l.addChore((*kernel.Kernel).Hibernate)
		}
	})
	l.idle = timer
}

func (l *lane) shutDown() {
	for _, j := range l.queue {
		j.refuseAsClosed()
	}
	l.queue, l.queuedBytes = nil, 0
	if running := l.runningCell(); running != nil {
		running.cell.End()
	}
	l.addChore(func(k *kernel.Kernel) { l.closeKernel(k) })
}

// describeCurrent is a clause for a call that gave up in the queue.
func (l *lane) describeCurrent() string {
	running := l.runningCell()
	if running == nil {
		return fmt.Sprintf("kernel %q is being saved", l.name)
	}
	what := "a cell"
	if running.cell.Title != "" {
		what = fmt.Sprintf("the cell %q", running.cell.Title)
	}
	if l.shared {
		what += fmt.Sprintf(" of agent %q", running.cell.Agent)
	}
	return fmt.Sprintf("kernel %q has been running %s for %v", l.name, what, running.cell.Elapsed().Round(100*time.Millisecond))
}
