package kernel

import (
	"fmt"
	"slices"

	result "amkernel/internal/output/reply"
)

// judge fills in how an execution ended.
func (e *execution) judge(o *result.Outcome) {
	o.Duration, o.LimitExceeded = e.duration, e.cell.overflowing.isSet()
	if e.done == nil {
		o.Status, o.Error = result.KernelKilled, e.deathError()
		return
	}
	done := e.done
	o.Status, o.Value, o.Error = result.Completed, done.Value, done.Error
	o.Notices = append(o.Notices, done.Notices[:min(len(done.Notices), 8)]...)
	if done.Error != nil {
		o.Status = result.Failed
	}
	// A cell that ended just before the signal reached it was not interrupted.
	yielded := e.signalled && (done.Interrupted != nil || done.Error != nil && done.Error.Type == "KeyboardInterrupt")
	switch {
	case yielded && e.limit == timeLimit:
		o.Status = result.TimedOut
		o.Error = e.yieldError("TimeoutError", fmt.Sprintf("the cell was interrupted after its timeout of %v", e.cell.Timeout))
		o.Notices = append(o.Notices, "Variables are kept. To allow more time, pass a larger `timeout` (seconds, at most 3600).")
	case o.LimitExceeded:
		o.Status = result.Failed
		o.Error = e.yieldError("OutputLimitExceeded", "the cell wrote more than 256 MiB; write large output to a file instead")
	case yielded && done.Error == nil:
		o.Status, o.Error = result.Failed, e.yieldError("KeyboardInterrupt", "the cell was interrupted, and ended after catching that")
	}
}

// yieldError has the stack where the cell was when it was stopped.
func (e *execution) yieldError(errorType, message string) *result.Error {
	var stack []string
	if e.done.Interrupted != nil {
		stack = *e.done.Interrupted
	} else if raised := e.done.Error; raised != nil && len(raised.Traceback) > 0 {
		stack = raised.Traceback[:len(raised.Traceback)-1]
	}
	return newError(errorType, message, stack)
}

func (e *execution) deathError() *result.Error {
	if e.phase < terminating {
		stack := readDump(e.trace.take(), e.SourceDir, e.cell.Code, e.number)
		return newError("KernelCrashed", "the kernel crashed: "+e.causeOfDeath()+". "+e.kernel.wayBack(), stack)
	}
	if e.limit == replaced {
		return newError("KernelKilled", "the kernel was killed: the cell did not yield to a reset, a restore or the server's end.", nil)
	}
	grace := e.kernel.config.InterruptGrace
	reason := map[limit]string{
		timeLimit:   fmt.Sprintf("the cell passed its timeout of %v and ignored the interrupt for %v", e.cell.Timeout, grace),
		outputLimit: fmt.Sprintf("the cell wrote more than 256 MiB and ignored the interrupt for %v", grace),
		neverBegan:  "a background task or thread kept the cell from starting",
	}[e.limit]
	return newError("KernelKilled", "the kernel was killed: "+reason+". "+e.kernel.wayBack(), e.stuckAt)
}

func newError(errorType, message string, stack []string) *result.Error {
	e := &result.Error{Type: errorType, Message: message}
	if len(stack) > 0 {
		const heading = "Traceback (most recent call last):"
		if stack[0] != heading {
			e.Traceback = []string{heading}
		}
		e.Traceback = slices.Concat(e.Traceback, stack, []string{errorType + ": " + message})
	}
	return e
}
