package kernel

import (
	"fmt"
	"os"
	"path/filepath"

	"amkernel/internal/output/record"
	"amkernel/internal/run/checkpoint"
	"amkernel/internal/run/snapshot"
)

// savedName is the checkpoint that keeps a file which did not load whole.
const savedName = "saved"

// inherited is a state that an earlier server saved. It is the only copy until it has loaded whole.
type inherited struct {
	checkpoint.Stored
	checkpoint *checkpoint.Checkpoint // once the kernel has resumed from it
}

func (i *inherited) waits() bool { return i.Path != "" && i.checkpoint == nil }

func (i *inherited) giveUp() {
	if i.Done != nil {
		i.Done()
	}
	*i = inherited{}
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

// ResumeFrom makes the first cell of a new kernel load a file that Save wrote. The file is removed once it has loaded
// whole, or at a reset.
func (k *Kernel) ResumeFrom(path string) {
	k.inherited.Stored = checkpoint.Stored{Path: path, Done: func() {
		_ = os.Remove(path)
		_ = snapshot.Sweep(filepath.Dir(path))
	}}
	k.become(Hibernated, nil, 0)
}

// sleepingState returns the checkpoint of a kernel that has no live process. The caller releases it.
func (k *Kernel) sleepingState() (*checkpoint.Checkpoint, error) {
	if k.inherited.waits() && k.executions == 0 {
		return k.timeline.Import(k.inherited.Step, k.inherited.Path)
	}
	return k.timeline.Pick("", checkpoint.Recover)
}

func (k *Kernel) resume(r *record.Record) *record.Error {
	var p *process
	var head *loaded
	c, err := k.sleepingState()
	if err == nil {
		defer k.timeline.Release(c)
		p, head, err = k.replaceFrom(c)
	}
	if err != nil {
		return newError("KernelStartError", fmt.Sprintf("the kernel could not resume: %v. The next call tries again; `reset: true` starts afresh.", err), nil)
	}
	if k.inherited.waits() && k.executions == 0 {
		k.inherited.checkpoint = c
		k.goOnFrom(c, p, head)
	} else {
		k.become(Alive, p, k.executions)
		k.timeline.Attach(p)
	}
	r.Restored = &head.Restored
	r.Notices = append(r.Notices, fmt.Sprintf("The kernel was hibernating, and has resumed in a new process with its variables%s.", exceptLost(r.Restored)))
	if !head.Whole {
		k.timeline.Pin(c, savedName)
		r.Notices = append(r.Notices, fmt.Sprintf("What did not load is still saved. Once the cause is mended, "+
			"amkernel.recall(name, %[1]q) fetches a variable, and `restore: true` with `checkpoint: %[1]q` all of them.", savedName))
	}
	return nil
}
