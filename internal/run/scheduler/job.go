package scheduler

import (
	result "amkernel/internal/output/reply"
	"amkernel/internal/run/kernel"
)

// A job is one turn at a kernel: a cell, or a chore such as saving.
type job struct {
	cell  *kernel.Cell
	chore func(*kernel.Kernel)
	frees bool // it ends a named kernel instead of running its cell

	waiter          *Waiter // nil while no call is waiting for it
	answeredRunning bool
	done            chan struct{} // closed once outcome or err is set
	outcome         *result.Outcome
	err             error
}

func (j *job) size() int {
	if j.cell == nil {
		return 0
	}
	return len(j.cell.Code)
}

// abandoned reports whether the call that sent the cell has stopped waiting for it.
func (j *job) abandoned() bool { return j.answeredRunning || j.waiter == nil }

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// refuseAsClosed ends a job that has left the queue without running.
func (j *job) refuseAsClosed() {
	j.err = Refusal{errClosed}
	close(j.done)
}
