package kernel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/run/frame"
	"amkernel/internal/system/files"
	"amkernel/internal/system/proctree"
)

// A checkpoint is the state after one execution: a file, or a frozen copy that will write that file.
type checkpoint struct {
	execution int
	path      string
	frozen    *proctree.Adopted
}

func (c *checkpoint) discard() {
	if c.frozen != nil {
		_ = c.frozen.Kill()
	}
	_ = os.Remove(c.path)
}

// usable is false for a copy that was killed before it wrote its file, and for a file that was removed.
func (c *checkpoint) usable() bool {
	if c.frozen != nil {
		select {
		case <-c.frozen.Done():
		default:
			return true
		}
	}
	return files.Exists(c.path)
}

// checkpoints are guarded by Kernel.mu.
type checkpoints struct {
	kept             []*checkpoint // oldest first
	latest, previous int           // the last two executions that had any code
}

func (c *checkpoints) noteCell(execution int, code string) {
	if strings.TrimSpace(code) != "" {
		c.previous, c.latest = c.latest, execution
	}
}

// newestBefore returns the newest checkpoint that holds nothing of the given execution, or nil.
func (c *checkpoints) newestBefore(execution int) *checkpoint {
	for _, candidate := range slices.Backward(c.kept) {
		if candidate.execution < execution {
			return candidate
		}
	}
	return nil
}

// takeCheckpoint keeps a new checkpoint and the one that undoes the latest cell, and discards the rest.
func (k *Kernel) takeCheckpoint(p *process, f frame.Frame) error {
	var head struct {
		Execution, Pid int
		Path           string
	}
	if err := f.Decode(&head); err != nil {
		return err
	}
	if filepath.Dir(filepath.Clean(head.Path)) != p.StateDir {
		return fmt.Errorf("%w: a checkpoint lies outside the state directory", frame.ErrMalformed)
	}
	taken := &checkpoint{execution: head.Execution, path: head.Path}
	if head.Pid != 0 {
		var err error
		if taken.frozen, err = p.tree.Adopt(head.Pid); err != nil {
			k.config.Log.Warn("a checkpoint was lost", "kernel", k.name, "error", err)
			return nil
		}
	}
	k.mu.Lock()
	all := append(slices.Clone(k.checkpoints.kept), taken)
	var kept []*checkpoint
	if p == k.process {
		k.checkpoints.kept = all
		if undo := k.checkpoints.newestBefore(k.checkpoints.latest); undo != nil && undo != taken {
			kept = append(kept, undo)
		}
		kept = append(kept, taken)
		k.checkpoints.kept = kept
	} else {
		all = []*checkpoint{taken}
	}
	k.mu.Unlock()
	for _, c := range all {
		if !slices.ContainsFunc(kept, func(other *checkpoint) bool { return other.path == c.path }) {
			c.discard()
		}
	}
	return nil
}

// forgetCheckpoints goes with closing their process, which ends the copies and removes the files.
func (k *Kernel) forgetCheckpoints() { k.setCheckpoints(checkpoints{}) }

func (k *Kernel) setCheckpoints(c checkpoints) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.checkpoints = c
}

// pickCheckpoint returns what a restore would bring back now, or why it would fail.
func (k *Kernel) pickCheckpoint() (*checkpoint, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	c, live := &k.checkpoints, k.state == Hibernated || k.state == Alive && !k.process.gone()
	c.kept = slices.DeleteFunc(c.kept, func(kept *checkpoint) bool { return !kept.usable() })
	if !live && len(c.kept) > 0 {
		return c.kept[len(c.kept)-1], nil
	}
	undo := c.newestBefore(c.latest)
	switch {
	case undo == nil && k.config.Checkpoint == "off":
		return nil, errors.New("there is no checkpoint to restore, as the server runs with --checkpoint off")
	case undo == nil:
		return nil, errors.New("there is no checkpoint to restore from before the latest cell")
	case undo.execution < c.previous:
		return nil, fmt.Errorf("the checkpoint, of execution %d, is older than the state before the latest cell, so restoring it would undo more than that cell", undo.execution)
	}
	return undo, nil
}

// CanRestore says why a restore would be refused once the running cell, if any, has been ended.
func (k *Kernel) CanRestore(string) error {
	_, err := k.pickCheckpoint()
	return err
}

// restorable is the execution whose state a restore would bring back, if any.
func (k *Kernel) restorable() *int {
	if c, err := k.pickCheckpoint(); err == nil {
		return &c.execution
	}
	return nil
}

// recoveryAdvice tells the caller of a dead kernel what it can do.
func (k *Kernel) recoveryAdvice() string {
	if execution := k.restorable(); execution != nil {
		return fmt.Sprintf("Call with `restore: true` to get back the variables as they were after execution %d, or with `reset: true` to start afresh.", *execution)
	}
	return "Its variables are lost, and there is no checkpoint. Call with `reset: true` to start afresh."
}
