package scheduler

import (
	"time"

	"amkernel/internal/output/record"
	"amkernel/internal/run/kernel"
)

// A turn is one place in a kernel's queue: for a cell, or for a chore such as saving.
type turn struct {
	cell    *kernel.Cell
	chore   func(Kernel)
	frees   bool      // it ends a named kernel instead of running its cell
	arrived time.Time // of the call that sent the cell

	call            *Call // nil while none is waiting for it
	answeredRunning bool
	done            chan struct{} // closed once record or err is set
	record          *record.Record
	err             error
}

func (t *turn) size() int {
	if t.cell == nil {
		return 0
	}
	return len(t.cell.Code)
}

// abandoned reports whether the call that sent the cell has stopped waiting for it.
func (t *turn) abandoned() bool { return t.answeredRunning || t.call == nil }

func (t *turn) finished() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (t *turn) wantsInput() bool {
	_, wants, _ := t.cell.Questions()
	return wants
}

// refuse ends a turn that has left the queue without running.
func (t *turn) refuse(reason error) {
	t.err = Refusal{reason}
	close(t.done)
}
