package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"amkernel/internal/frame"
	"amkernel/internal/interpreter"
	"amkernel/internal/peek"
	"amkernel/internal/result"
)

const (
	// transferTimeout bounds the saving or loading of a namespace. Python bounds each object more tightly.
	transferTimeout = 15 * time.Minute

	// loadAttempts allows for ten objects that end the loading process, after a first attempt that cannot tell which did.
	loadAttempts = 12

	complaintRoom = 512
	complaintPoll = 20 * time.Millisecond

	restoredFile = "restored.snapshot"
	journalFile  = restoredFile + ".journal"

	notKept = "keep array views as views, or keep libraries' settings"
)

// restore replaces the process by one that holds the checkpoint. If it fails, nothing has changed.
func (k *Kernel) restore(o *result.Outcome) *result.Error {
	err := k.tryRestore(o)
	if err == nil {
		o.Notices = append(o.Notices, fmt.Sprintf("The variables are as they were after execution %d%s. A restore does not undo "+
			"changes to files or other outside effects, %s.", o.Restored.ExecutionCount, exceptLost(o.Restored), notKept))
		return nil
	}
	// A kernel that merely has no process must not be reported as dead.
	var failure *result.Error
	switch k.state {
	case Dead:
		if k.restorable() != nil {
			return newError("KernelUnavailable", fmt.Sprintf("%v, so this cell did not run. The checkpoint is kept: "+
				"call with `restore: true` to try again, or with `reset: true` to start afresh.", err), nil)
		}
		return newError("KernelUnavailable", fmt.Sprintf("%v, so this cell did not run. Call with `reset: true` to start afresh.", err), nil)
	case Unstarted:
		failure = k.startAfresh()
	case Hibernated:
		failure = k.resume(o)
		o.Restored = nil
	}
	if failure != nil {
		return failure
	}
	return newError("RestoreError", fmt.Sprintf("%v. The kernel is as it was, and this cell did not run.", err), nil)
}

func exceptLost(restored *result.Restored) string {
	if len(restored.Lost) == 0 {
		return ""
	}
	return ", except those in `restored.lost`"
}

func (k *Kernel) tryRestore(o *result.Outcome) error {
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

// thaw has a frozen copy write its file. A copy that cannot leaves a complaint instead, and waits for another try.
func (k *Kernel) thaw(c *checkpoint) error {
	if _, err := os.Lstat(c.path); err == nil || c.frozen == nil {
		return err
	}
	if err := k.ensureDir(filepath.Dir(c.path)); err != nil {
		return err
	}
	defer os.Remove(c.path + ".error")
	complaint, err := prepareComplaint(c.path + ".error")
	if err != nil {
		return err
	}
	defer complaint.Close()
	_ = c.frozen.Wake()
	deadline, poll := time.After(transferTimeout), time.Tick(complaintPoll)
	for {
		select {
		case <-c.frozen.Done():
			if !peek.Exists(c.path) {
				return fmt.Errorf("its process ended with %v", c.frozen.Exit())
			}
			return nil
		case <-poll:
			// The copy cuts the file to the length of its text.
			text := make([]byte, complaintRoom)
			if n, _ := complaint.ReadAt(text, 0); n < complaintRoom {
				return errors.New(cmp.Or(string(text[:n]), "the snapshot could not be written"))
			}
		case <-k.aborted.c:
			return errAborted
		case <-deadline:
			return errors.Join(fmt.Errorf("it took over %v", transferTimeout), c.frozen.Kill())
		}
	}
}

// prepareComplaint takes the room for a complaint beforehand, as the likeliest one is that the disk is full.
func prepareComplaint(path string) (*os.File, error) {
	_ = os.Remove(path)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(make([]byte, complaintRoom)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// interpreter is the one that holds or saved the kernel's state, even if a search would now find another.
func (k *Kernel) interpreter(workspace string) (interpreter.Python, error) {
	switch {
	case k.process != nil:
		return k.process.Python, nil
	case k.sleeping.python.Path != "":
		return k.sleeping.python, nil
	}
	return interpreter.Find(k.config.Python, workspace)
}

// replaceFrom loads a saved namespace into a new process, and only then retires the old one. The file becomes the new
// process's first checkpoint; the one at path is left in place.
func (k *Kernel) replaceFrom(path string) (*result.Restored, error) {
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
func (k *Kernel) launchWith(path string) (*process, *result.Restored, error) {
	var journal string
	for attempt := 1; ; attempt++ {
		p, err := k.launch()
		if err != nil {
			return nil, nil, err
		}
		restored, err := p.load(path, journal)
		if err == nil {
			return p, restored, nil
		}
		defer p.close()
		journal = filepath.Join(p.StateDir, journalFile)
		if attempt == loadAttempts || !p.gone() || p.fault.Load() != nil || p.tree.Exit().OverMemory || !peek.Exists(journal) {
			return nil, nil, err
		}
	}
}

func (p *process) load(path, journal string) (*result.Restored, error) {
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
		result.Restored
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
