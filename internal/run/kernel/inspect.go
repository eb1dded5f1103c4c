package kernel

import (
	"strings"
	"time"

	result "amkernel/internal/output/reply"
)

// Describe is the outcome of a call that ran nothing.
func (k *Kernel) Describe() *result.Outcome {
	k.mu.Lock()
	defer k.mu.Unlock()
	return &result.Outcome{
		Status: result.Completed, ExecutionCount: k.executions, Runtime: k.runtime, Dead: k.state == Dead,
		Output: result.NewOutput(k.config.Store, k.config.PreviewBytes),
	}
}

// Glimpse takes the output of a cell that has not ended, and says where the cell is.
func (k *Kernel) Glimpse(cell *Cell) *result.Outcome {
	select {
	case <-cell.underWay.c:
	case <-time.After(time.Second):
	}
	cell.mu.Lock()
	p, note := cell.watching, cell.note
	cell.mu.Unlock()
	o := k.Describe()
	o.Status, o.Dead = result.Running, false

	place := "The cell has not begun yet: its kernel is starting."
	if p != nil {
		stack, native := p.where(cell, o.ExecutionCount)
		p.sync()
		if place = "The cell is still running"; native {
			place += ", in native code"
		}
		if len(stack) > 0 {
			place += ", at:\n" + strings.Join(result.FitStack(stack, k.config.PreviewBytes/16), "\n")
		} else {
			place += "."
		}
	}
	o.Notices = []string{place, "Call again with empty `code` to go on waiting for its result, or with `interrupt: true` to stop it."}
	if note != "" {
		o.Notices = append(o.Notices, note)
	}
	o.Duration, o.Output = cell.Elapsed(), k.output.cut(cell)
	return o
}

// Status is a kernel as `amkernel status` shows it.
type Status struct {
	State      State `json:"state"`
	Executions int   `json:"executionCount"`
	Processes  int   `json:"processes"`
	Bytes      int64 `json:"memoryBytes"`
}

func (k *Kernel) Status() Status {
	k.mu.Lock()
	status, p := Status{State: k.state, Executions: k.executions}, k.process
	k.mu.Unlock()
	if status.State == Alive && p.gone() {
		status.State = Dead
	} else if status.State == Alive {
		usage, _ := p.tree.Usage()
		status.Processes, status.Bytes = usage.Processes, usage.Bytes
	}
	return status
}
