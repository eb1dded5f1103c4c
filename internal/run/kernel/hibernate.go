package kernel

import (
	"errors"
	"fmt"

	"amkernel/internal/output/record"
	"amkernel/internal/run/checkpoint"
)

// savedName is the checkpoint that keeps a file which did not load whole.
const savedName = "saved"

// An Inheritance is a state that an earlier server saved, and the only copy of it.
type Inheritance struct {
	Session string
	Open    func() (checkpoint.Stored, error)
	MovedOn func() // a cell or a reset has made it stale
	Release func() // after MovedOn: it has loaded whole, or the user has given it up
}

type inherited struct {
	Inheritance
	checkpoint *checkpoint.Checkpoint // once the kernel has resumed from it
	whole      bool
}

// untouched reports whether the kernel still has the state as it was saved, loaded or not.
func (i *inherited) untouched() bool { return i.MovedOn != nil }

func (i *inherited) moveOn() {
	if i.untouched() {
		i.MovedOn()
		i.MovedOn = nil
	}
	if i.whole && i.Release != nil {
		i.Release()
		*i = inherited{}
	}
}

func (i *inherited) giveUp() {
	i.whole = true
	i.moveOn()
	i.whole = false
}

// Hibernate saves a live kernel and ends its process, unless that would lose something.
func (k *Kernel) Hibernate() {
	if k.state != Alive || k.process.gone() {
		return
	}
	ctx, cancel := k.within(transferTimeout, 0)
	defer cancel()
	c, report, err := k.timeline.Capture(ctx, true)
	if c != nil {
		defer k.timeline.Release(c)
		err = k.timeline.PutAway(ctx)
	}
	if c == nil || err != nil {
		k.config.Log.Info("the kernel stays up", "kernel", k.name, "lost", len(report.Lost), "busy", len(report.Busy), "error", err)
		return
	}
	k.timeline.Attach(nil)
	_ = k.process.leave(report.Variables)
	k.become(Hibernated, nil, k.executions)
}

// ResumeFrom makes the first cell of a new kernel load a state that Save put on the shelf.
func (k *Kernel) ResumeFrom(inheritance Inheritance) {
	k.inherited.Inheritance = inheritance
	k.become(Hibernated, nil, 0)
}

// sleepingState returns the checkpoint of a hibernating kernel, and whether that is inherited.
// The caller releases it.
func (k *Kernel) sleepingState() (c *checkpoint.Checkpoint, isInherited bool, err error) {
	if c = k.timeline.PickCurrent(); c != nil {
		return c, false, nil
	}
	if !k.inherited.untouched() {
		return nil, false, errors.New("its file is gone")
	}
	stored, err := k.inherited.Open()
	if err == nil {
		c, err = k.timeline.Import(stored)
	}
	return c, true, err
}

func (k *Kernel) resume(r *record.Record) *record.Error {
	var p *process
	var head *loaded
	c, isInherited, err := k.sleepingState()
	if err == nil {
		defer k.timeline.Release(c)
		p, head, err = k.replaceFrom(c)
	}
	if err != nil {
		return newError("KernelStartError", fmt.Sprintf("the kernel could not resume: %v. The next call tries again; `reset: true` starts afresh.", err), nil)
	}
	if isInherited {
		k.inherited.checkpoint = c
		k.goOnFrom(c, p, head)
	} else {
		k.become(Alive, p, k.executions)
		k.timeline.Attach(p)
	}
	r.Restored = &head.Restored
	r.Notices = append(r.Notices, fmt.Sprintf("The kernel was hibernating, and has resumed in a new process with its variables%s.", exceptLost(r.Restored)))
	if !head.Whole {
		ref := savedName
		if isInherited {
			ref = k.inherited.Session // it outlasts this server
		}
		k.timeline.Pin(c, ref)
		r.Notices = append(r.Notices, fmt.Sprintf("What did not load is still saved. Once the cause is mended, "+
			"amkernel.recall(name, %[1]q) fetches a variable, and `restore: true` with `checkpoint: %[1]q` all of them.", ref))
	}
	return nil
}
