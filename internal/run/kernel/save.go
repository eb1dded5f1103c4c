package kernel

import (
	"fmt"

	"amkernel/internal/run/checkpoint"
	"amkernel/internal/run/snapshot"
)

// Saved says what a save kept and what it could not.
type Saved struct {
	checkpoint.Report
	Written bool
}

// Save writes the kernel's state to path, and leaves the kernel as it is. A dead kernel saves its checkpoint.
// If Close comes next, the state is taken to live on, so no exit handler runs.
func (k *Kernel) Save(path string, onlyIfWhole bool) (saved Saved, err error) {
	if k.state == Unstarted {
		return saved, nil
	}
	ctx, cancel := k.within(transferTimeout, 0)
	defer cancel()
	var c *checkpoint.Checkpoint
	if k.state == Alive && !k.process.gone() {
		if c, saved.Report, err = k.timeline.Capture(ctx, onlyIfWhole); c == nil && !k.process.gone() {
			return saved, err
		}
	}
	if c == nil {
		if c, err = k.sleepingState(); err != nil && k.state != Hibernated {
			return Saved{}, nil
		} else if err != nil {
			return Saved{}, err
		}
		if saved.Busy = nil; k.state != Hibernated && !k.timeline.IsCurrent(c) {
			saved.Busy = []string{fmt.Sprintf("what came later than its checkpoint, as it is dead: the variables are as they were %v", c)}
		}
	}
	defer k.timeline.Release(c)
	if onlyIfWhole && len(saved.Busy) > 0 {
		return saved, nil
	}
	from, report, err := k.timeline.File(ctx, c)
	saved.Restored = report.Restored
	if err == nil && (!onlyIfWhole || saved.Whole()) {
		err = snapshot.Copy(from, path)
		saved.Written = err == nil
	}
	if saved.Written {
		k.livesOn = &saved.Variables
	}
	return saved, err
}
