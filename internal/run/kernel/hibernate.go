package kernel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"amkernel/internal/output/record"
	"amkernel/internal/python/interpreter"
	"amkernel/internal/system/proctree"
)

// sleeping is the state of a Hibernated kernel.
type sleeping struct {
	path   string
	dir    string             // ours, and removed once no longer needed; empty if path is the caller's
	python interpreter.Python // that wrote the file, if known
}

// Hibernate saves a live kernel and ends its process, unless that would lose something.
func (k *Kernel) Hibernate() {
	if k.state != Alive || k.process.gone() {
		return
	}
	p, executions := k.process, k.executions
	asleep := sleeping{dir: p.StateDir + "-hibernated", python: p.Python}
	asleep.path = filepath.Join(asleep.dir, "latest.snapshot")
	written := filepath.Join(p.StateDir, "saved")
	defer os.Remove(written)
	saved, err := k.saveLive(written, true)
	if err == nil && saved.Whole() {
		err = errors.Join(k.ensureDir(asleep.dir), linkOrCopy(written, asleep.path))
	}
	if err != nil || !saved.Whole() {
		_ = proctree.RemoveAll(asleep.dir)
		k.config.Log.Info("the kernel stays up", "kernel", k.name, "lost", len(saved.Lost), "busy", len(saved.Busy), "error", err)
		return
	}
	undo := k.keepUndo(filepath.Join(asleep.dir, "undo.snapshot"))
	_ = k.discard()
	k.sleeping = asleep
	k.become(Hibernated, nil, executions)
	k.setCheckpoints(undo)
}

// keepUndo moves the checkpoint that undoes the latest cell, if there is one, to a file that outlasts the process.
func (k *Kernel) keepUndo(path string) checkpoints {
	c, err := k.pickCheckpoint()
	if err != nil || k.thaw(c) != nil || linkOrCopy(c.path, path) != nil {
		return checkpoints{}
	}
	return checkpoints{kept: []*checkpoint{{execution: c.execution, path: path}}, latest: k.executions}
}

// ResumeFrom makes the first cell of a new kernel load a file that Save wrote. The file is removed once the kernel has moved on from it.
func (k *Kernel) ResumeFrom(path string) {
	k.sleeping = sleeping{path: path}
	k.become(Hibernated, nil, 0)
}

func (k *Kernel) resume(o *record.Record) *record.Error {
	restored, err := k.replaceFrom(k.sleeping.path)
	if err != nil {
		return newError("KernelStartError", fmt.Sprintf("the kernel could not resume: %v. The next call tries again; `reset: true` starts afresh.", err), nil)
	}
	o.Restored = restored
	o.Notices = append(o.Notices, fmt.Sprintf("The kernel was hibernating, and has resumed in a new process with its variables%s. "+
		"That does not %s.", exceptLost(restored), notKept))
	return nil
}

func (k *Kernel) forgetSleep() {
	if k.sleeping.dir != "" {
		_ = proctree.RemoveAll(k.sleeping.dir)
	}
	k.sleeping = sleeping{}
}
