package scheduler

import "amkernel/internal/kernel"

// Cell is the cell that the call waits for: nil if that has ended already, or if the call waits for a message.
func (w *Waiter) Cell() *kernel.Cell {
	if w.job == nil {
		return nil
	}
	return w.job.cell
}
