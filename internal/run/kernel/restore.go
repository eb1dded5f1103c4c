package kernel

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"amkernel/internal/output/record"
	"amkernel/internal/run/frame"
	"amkernel/internal/system/files"
)

const (
	// transferTimeout bounds the saving or loading of a namespace. Python bounds each object more tightly.
	transferTimeout = 15 * time.Minute

	// loadAttempts allows for ten objects that end the loading process, after a first attempt that cannot tell which did.
	loadAttempts = 12

	restoredFile = "restored.snapshot"
	journalFile  = restoredFile + ".journal"

	notKept = "keep array views as views, or keep libraries' settings"
)

// restore replaces the process by one that holds the checkpoint. If it fails, nothing has changed.
func (k *Kernel) restore(o *record.Record) *record.Error {
	err := k.tryRestore(o)
	if err == nil {
		o.Notices = append(o.Notices, fmt.Sprintf("The variables are as they were after execution %d%s. A restore does not undo "+
			"changes to files or other outside effects, %s.", o.Restored.ExecutionCount, exceptLost(o.Restored), notKept))
		return nil
	}
	// A kernel that merely has no process must not be reported as dead.
	var failure *record.Error
	switch k.state {
	case Dead:
		if k.restorable() != nil {
			return newError("KernelUnavailable", fmt.Sprintf("%v, so this cell did not run. The checkpoint is kept: "+
				"call with `restore: true` to try again, or with `reset: true` to start afresh.", err), nil)
		}
		return newError("KernelUnavailable", fmt.Sprintf("%v, so this cell did not run. Call with `reset: true` to start afresh.", err), nil)
	case Unstarted:
		failure = k.startAfresh(nil)
	case Hibernated:
		failure = k.resume(o)
		o.Restored = nil
	}
	if failure != nil {
		return failure
	}
	return newError("RestoreError", fmt.Sprintf("%v. The kernel is as it was, and this cell did not run.", err), nil)
}

func exceptLost(restored *record.Restored) string {
	if len(restored.Lost) == 0 {
		return ""
	}
	return ", except those in `restored.lost`"
}

func (k *Kernel) tryRestore(o *record.Record) error {
	c, err := k.pickCheckpoint()
	if err != nil {
		return err
	}
	if err := k.thaw(c); err != nil {
		return fmt.Errorf("the checkpoint could not be saved: %w", err)
	}
	o.Restored, err = k.replaceFrom(c.path)
	return err
}

// replaceFrom loads a saved namespace into a new process, and only then retires the old one. The file becomes the new
// process's first checkpoint; the one at path is left in place.
func (k *Kernel) replaceFrom(path string) (*record.Restored, error) {
	p, restored, err := k.launchWith(path)
	if err != nil {
		return nil, fmt.Errorf("the saved state could not be loaded: %w", err)
	}
	_ = k.discard()
	k.become(Alive, p, restored.ExecutionCount)
	first := &checkpoint{execution: restored.ExecutionCount, path: filepath.Join(p.StateDir, restoredFile)}
	k.setCheckpoints(checkpoints{kept: []*checkpoint{first}, latest: first.execution})
	return restored, nil
}

// launchWith starts processes until one survives the load. Each gets the journal of the last, which says what to leave out.
func (k *Kernel) launchWith(path string) (*process, *record.Restored, error) {
	var journal string
	for attempt := 1; ; attempt++ {
		p, err := k.launch(nil)
		if err != nil {
			return nil, nil, err
		}
		restored, err := p.load(path, journal)
		if err == nil {
			return p, restored, nil
		}
		defer p.close()
		journal = filepath.Join(p.StateDir, journalFile)
		if attempt == loadAttempts || !p.gone() || p.fault.Load() != nil || p.tree.Exit().OverMemory || !files.Exists(journal) {
			return nil, nil, err
		}
	}
}

func (p *process) load(path, journal string) (*record.Restored, error) {
	own := filepath.Join(p.StateDir, restoredFile)
	err := p.kernel.ensureDir(p.StateDir)
	if err == nil {
		err = linkOrCopy(path, own)
	}
	if err == nil && journal != "" {
		err = linkOrCopy(journal, filepath.Join(p.StateDir, journalFile))
	}
	if err != nil {
		return nil, err
	}
	var loaded struct {
		record.Restored
		WorkingDirectory, Error string
	}
	if err := p.exchange(frame.Load, map[string]string{"path": own}, frame.Loaded, &loaded, transferTimeout); err != nil {
		return nil, err
	}
	if loaded.Error != "" {
		return nil, errors.New(loaded.Error)
	}
	p.runtime.WorkingDirectory = loaded.WorkingDirectory
	return &loaded.Restored, nil
}
