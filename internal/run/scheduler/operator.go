package scheduler

import (
	"slices"

	"amkernel/internal/run/kernel"
)

// KernelStatus is one kernel as its operator sees it.
type KernelStatus struct {
	Name string `json:"name"`
	kernel.Status
	Running     *RunningCell `json:"running,omitempty"`
	Queued      int          `json:"queued"`
	Undelivered int          `json:"undelivered"`
}

type RunningCell struct {
	Title   string  `json:"title"`
	Agent   string  `json:"agent"`
	Seconds float64 `json:"seconds"`
}

// Status lists the kernels by name, and counts the messages that wait for each agent that has joined.
func (s *Scheduler) Status() (kernels []KernelStatus, pendingMessages map[string]int) {
	s.mu.Lock()
	lanes := s.lanesInUse()
	for _, l := range lanes {
		status := KernelStatus{Name: l.name, Queued: len(l.queue), Undelivered: l.undelivered()}
		if j := l.runningCell(); j != nil {
			status.Running = &RunningCell{j.cell.Title, j.cell.Agent, j.cell.Elapsed().Seconds()}
		}
		kernels = append(kernels, status)
	}
	pendingMessages = map[string]int{}
	for name, a := range s.agents {
		if a.joined {
			pendingMessages[name] = len(a.messages)
		}
	}
	s.mu.Unlock()
	for i, l := range lanes {
		kernels[i].Status = l.kernel.Status()
	}
	return kernels, pendingMessages
}

// Visit gives each kernel, in its own goroutine, a turn at visit, ahead of its queue, and waits for all of them.
// With endCells it first ends the cells that are running, and refuses those that are queued.
func (s *Scheduler) Visit(endCells bool, visit func(name string, k *kernel.Kernel)) {
	var turns []*job
	s.mu.Lock()
	for _, l := range s.lanesInUse() {
		if s.closed {
			break
		}
		if j := l.runningCell(); j != nil && endCells {
			j.cell.End()
		}
		for _, j := range slices.Clone(l.queue) {
			if endCells && j.cell != nil && l.withdraw(j) {
				j.refuseAsClosed()
			}
		}
		turn := l.addChore(func(k *kernel.Kernel) { visit(l.name, k) })
		if l.withdraw(turn) {
			l.queue = slices.Insert(l.queue, 0, turn)
		}
		turns = append(turns, turn)
	}
	s.mu.Unlock()
	for _, turn := range turns {
		<-turn.done
	}
}

// Resume makes the named kernel's first cell load a file that kernel.Save wrote. It must precede any call to that kernel.
func (s *Scheduler) Resume(name, path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.lane(name)
	if err == nil {
		l.kernel.ResumeFrom(path)
	}
	return err
}
