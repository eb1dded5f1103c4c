package kernel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"amkernel/internal/output/record"
	"amkernel/internal/run/frame"
)

// Saved says what a save kept and what it could not.
type Saved struct {
	record.Restored
	Busy    []string `json:"busy,omitempty"` // work under way, which no file can hold
	Written bool     `json:"written"`
}

// Whole reports whether ending the process would lose nothing.
func (s Saved) Whole() bool { return len(s.Lost) == 0 && len(s.Busy) == 0 }

// Save writes the kernel's state to path, and leaves the kernel as it is. A dead kernel saves its checkpoint.
func (k *Kernel) Save(path string, onlyIfWhole bool) (saved Saved, err error) {
	var from string
	switch {
	case k.state == Unstarted:
		return saved, nil
	case k.state == Hibernated:
		from = k.sleeping.path
	case k.process.gone():
		c, err := k.pickCheckpoint()
		if err != nil {
			return saved, nil
		}
		if saved.Busy = []string{fmt.Sprintf("the kernel is dead; its checkpoint is that of execution %d", c.execution)}; onlyIfWhole {
			return saved, nil
		}
		if err := k.thaw(c); err != nil {
			return saved, err
		}
		from = c.path
	default:
		from = filepath.Join(k.process.StateDir, "saved")
		defer os.Remove(from)
		if saved, err = k.saveLive(from, onlyIfWhole); err != nil || onlyIfWhole && !saved.Whole() {
			return saved, err
		}
	}
	if from != path {
		err = keepDurably(from, path)
	}
	saved.Written = err == nil
	return saved, err
}

func (k *Kernel) saveLive(path string, onlyIfWhole bool) (Saved, error) {
	p := k.process
	var head struct {
		Saved
		Error string
	}
	var children []string
	if usage, err := p.tree.Usage(); err == nil && usage.Processes > p.ownProcesses {
		if children = []string{fmt.Sprintf("%d child processes", usage.Processes-p.ownProcesses)}; onlyIfWhole {
			return Saved{Busy: children}, nil
		}
	}
	if err := k.ensureDir(p.StateDir); err != nil {
		return Saved{}, err
	}
	order := map[string]any{"path": path, "onlyIfWhole": onlyIfWhole, "execution": k.executions}
	err := p.exchange(frame.Save, order, frame.Saved, &head, transferTimeout)
	if err == nil && head.Error != "" {
		err = errors.New(head.Error)
	}
	head.Busy = append(head.Busy, children...)
	return head.Saved, err
}
