// Package kernel runs cells in one supervised Python process at a time.
package kernel

import (
	"fmt"
	"sync"

	result "amkernel/internal/output/reply"
)

// State is what a kernel has between cells.
type State string

const (
	Unstarted  State = "unstarted" // the next cell starts a process
	Alive      State = "alive"
	Dead       State = "dead"       // its state is lost, and only a reset or a restore goes on
	Hibernated State = "hibernated" // its state is in a file, and the next cell resumes it
)

// A Kernel is a namespace and the process that holds it. One goroutine at a time may call Run, Hibernate, Save and
// Close; the other methods are safe at any time.
type Kernel struct {
	name    string
	config  *Config
	output  *collector
	aborted latch
	pending []string // notices for the next outcome

	// Only the goroutine that runs cells writes these, and it locks to do so.
	mu          sync.Mutex
	state       State
	process     *process // kept while Dead, since its keeper holds the checkpoint
	executions  int
	runtime     result.Runtime // last known
	checkpoints checkpoints
	sleeping    sleeping
}

// New returns a kernel that starts nothing until its first cell.
func New(name string, config *Config) *Kernel {
	return &Kernel{name: name, config: config, output: newCollector(config), aborted: newLatch(), state: Unstarted}
}

// Run carries out a cell's order. An error means that the cell was refused and did not run.
func (k *Kernel) Run(cell *Cell) (*result.Outcome, error) {
	defer cell.underWay.set()
	defer cell.interrupt()
	o := &result.Outcome{}
	if o.Error = k.prepare(cell, o); o.Error != nil {
		o.Status = result.KernelKilled
		if k.state == Alive {
			o.Status = result.Failed
		}
		k.conclude(o)
		return o, nil
	}
	if err := k.admit(cell); err != nil {
		k.pending = append(k.pending, o.Notices...)
		return nil, err
	}
	k.execute(cell, o)
	return o, nil
}

// prepare makes sure that a process with the wanted state is ready, or says why not.
func (k *Kernel) prepare(cell *Cell, o *result.Outcome) *result.Error {
	if k.state == Alive && k.process.gone() {
		k.become(Dead, k.process, k.executions)
	}
	var failure *result.Error
	switch {
	case cell.Restore:
		failure = k.restore(o)
	case cell.Reset || k.state == Unstarted:
		failure = k.startAfresh()
	case k.state == Hibernated:
		failure = k.resume(o)
	case k.state == Dead:
		failure = newError("KernelUnavailable", "the kernel is dead ("+k.process.causeOfDeath()+"), so this cell did not run. "+k.wayBack(), nil)
	}
	if failure == nil && (cell.interrupted.Err() != nil || k.aborted.isSet()) {
		return newError("KeyboardInterrupt", "the cell was interrupted before it began, and did not run", nil)
	}
	return failure
}

func (k *Kernel) startAfresh() *result.Error {
	// The new process starts while the old one exits, and gets no cell until that is gone.
	old, retired := k.forget(), make(chan error, 1)
	go func() { retired <- old.retire() }()
	p, err := k.launch()
	if err := <-retired; err != nil {
		k.pending = append(k.pending, fmt.Sprintf("The previous kernel was not cleaned up fully: %v.", err))
	}
	if err != nil {
		k.config.Log.Error("Python could not start", "error", err)
		return newError("KernelStartError", err.Error(), nil)
	}
	k.become(Alive, p, 0)
	return nil
}

func (k *Kernel) admit(cell *Cell) error {
	if intact := k.process.Intact; intact != nil {
		if err := intact(); err != nil {
			return err
		}
	}
	if k.config.Observer != nil {
		return k.config.Observer.Before(cell, k.executions+1)
	}
	return nil
}

func (k *Kernel) execute(cell *Cell, o *result.Outcome) {
	p := k.process
	k.mu.Lock()
	k.executions++
	k.checkpoints.noteCell(k.executions, cell.Code)
	k.mu.Unlock()

	p.sync()
	k.output.open(cell)
	e := &execution{process: p, cell: cell, number: k.executions}
	e.run()
	p.sync()

	if e.done == nil {
		k.become(Dead, p, k.executions)
	} else {
		k.mu.Lock()
		k.runtime.WorkingDirectory = e.done.WorkingDirectory
		k.mu.Unlock()
	}
	e.judge(o)
	digest := k.conclude(o)
	if e.done != nil {
		o.Runtime.Packages = e.done.Packages
	} else if e.limit == replaced {
		o.Checkpoint = nil // it will be gone by the time the caller reads this
	}
	if k.config.Observer != nil {
		k.config.Observer.After(cell, o, digest)
	}
	k.config.Log.Debug("cell ended", "kernel", k.name, "execution", e.number, "status", o.Status, "duration", o.Duration)
}

// conclude adds the output and the kernel's state to an outcome.
func (k *Kernel) conclude(o *result.Outcome) (outputDigest string) {
	o.ExecutionCount, o.Runtime, o.Dead = k.executions, k.runtime, k.state != Alive
	o.Notices, k.pending = append(k.pending, o.Notices...), nil
	if o.Status == result.KernelKilled {
		o.Checkpoint = k.restorable()
	}
	o.Output, outputDigest = k.output.close()
	return outputDigest
}

// become is the one place where the state changes.
func (k *Kernel) become(state State, p *process, executions int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p != nil && p != k.process {
		k.runtime = p.runtime
	}
	k.state, k.process, k.executions = state, p, executions
}

// discard ends the process and forgets its state.
func (k *Kernel) discard() error { return k.forget().retire() }

// forget returns the process, if any, which the caller must retire.
func (k *Kernel) forget() *process {
	p := k.process
	k.become(Unstarted, nil, 0)
	k.forgetSleep()
	k.forgetCheckpoints()
	return p
}

// Close ends the process, giving an idle one time to exit normally. The outcome holds what it wrote last.
func (k *Kernel) Close() (*result.Outcome, error) {
	err := k.discard()
	o := &result.Outcome{Status: result.Completed}
	k.conclude(o)
	return o, err
}

// Abort makes whatever the kernel is doing, and Close, end quickly.
func (k *Kernel) Abort() { k.aborted.set() }
