package kernel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"amkernel/internal/frame"
	"amkernel/internal/result"
)

// transferTimeout bounds the saving or loading of a namespace. Python bounds each object more tightly.
const transferTimeout = 15 * time.Minute

var errNoCheckpoint = errors.New("there is no checkpoint to restore")

// restore replaces the process by one that holds the checkpoint. If it fails, nothing has changed.
func (k *Kernel) restore(o *result.Outcome) *result.Error {
	err := k.tryRestore(o)
	if err == nil {
		o.Notices = append(o.Notices, fmt.Sprintf("The variables are as they were after execution %d. A restore does not undo "+
			"changes to files or other outside effects, keep array views as views, or keep libraries' settings.", o.Restored.ExecutionCount))
		return nil
	}
	if k.state == Alive {
		return newError("RestoreError", fmt.Sprintf("%v. The kernel is as it was, and this cell did not run.", err), nil)
	}
	return newError("KernelUnavailable", fmt.Sprintf("%v, so this cell did not run. Call with `reset: true` to start afresh.", err), nil)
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

// thaw has a frozen copy write its file.
func (k *Kernel) thaw(c *checkpoint) error {
	if _, err := os.Lstat(c.path); err == nil || c.frozen == nil {
		return err
	}
	if err := k.ensureDir(filepath.Dir(c.path)); err != nil {
		return err
	}
	_ = c.frozen.Wake()
	select {
	case <-c.frozen.Done():
	case <-k.aborted.c:
		return errAborted
	case <-time.After(transferTimeout):
		return errors.Join(fmt.Errorf("it took over %v", transferTimeout), c.frozen.Kill())
	}
	if _, err := os.Lstat(c.path); err != nil {
		return fmt.Errorf("its process ended with %v", c.frozen.Exit())
	}
	return nil
}

// replaceFrom loads a saved namespace into a new process, and only then retires the old one. The file becomes the new
// process's first checkpoint; the one at path is left in place.
func (k *Kernel) replaceFrom(path string) (*result.Restored, error) {
	p, err := k.launch()
	if err != nil {
		return nil, err
	}
	own := filepath.Join(p.StateDir, "restored")
	var loaded struct {
		result.Restored
		WorkingDirectory, Error string
	}
	if err = k.ensureDir(p.StateDir); err == nil {
		err = linkOrCopy(path, own)
	}
	if err == nil {
		err = p.exchange(frame.Load, map[string]string{"path": own}, frame.Loaded, &loaded, transferTimeout)
	}
	if err == nil && loaded.Error != "" {
		err = errors.New(loaded.Error)
	}
	if err != nil {
		_ = p.close()
		return nil, fmt.Errorf("the saved state could not be loaded: %w", err)
	}
	_ = k.discard()
	p.runtime.WorkingDirectory = loaded.WorkingDirectory
	k.become(Alive, p, loaded.ExecutionCount)
	k.mu.Lock()
	k.checkpoints.kept = []*checkpoint{{execution: loaded.ExecutionCount, path: own}}
	k.checkpoints.latest = loaded.ExecutionCount
	k.mu.Unlock()
	return &loaded.Restored, nil
}
