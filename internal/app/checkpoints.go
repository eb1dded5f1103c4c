package app

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"amkernel/internal/history"
	"amkernel/internal/run/checkpoint"
	"amkernel/internal/system/tempdir"
)

// addCheckpoints comes after the history, whose store is the shelf.
func (b *builder) addCheckpoints() error {
	mode, store := checkpoint.Mode(b.Checkpoint), b.keeper.Store
	b.kernels.Confined = b.Sandboxed()
	b.kernels.Checkpoints = &checkpoint.Config{
		Mode: mode, MaxMemory: int64(b.MaxMemory), MaxDisk: store.MaxBytes, Root: b.liveRoot(), Room: checkpoint.MachineRoom,
		Shelf: shelf{store}, Lasting: store.Keep == history.KeepAll && mode != checkpoint.Off, Log: b.Log,
	}
	return nil
}

// liveRoot lies where no cleaner of temporary files comes, unless the data directory cannot be written.
func (b *builder) liveRoot() func() (string, error) {
	temp := b.kernels.Temp
	dataDir, err := b.ResolveDataDir()
	if err != nil {
		return temp.Ensure
	}
	live := tempdir.NewIn(filepath.Join(dataDir, checkpoint.LiveFolder))
	b.closers = append(b.closers, live.Close)
	var worked atomic.Bool
	return func() (string, error) {
		path, err := live.Ensure()
		if err != nil && !worked.Load() {
			return temp.Ensure()
		}
		worked.Store(true)
		return path, err
	}
}

// shelf keeps each snapshot in the history's store, as a folder with the file and its pieces.
type shelf struct{ store *history.Store }

const shelvedFile = "last.snapshot"

func (s shelf) Put(session string, saved checkpoint.Saved, holder string, fill func(path string) error) error {
	writer := s.store.Writer(session)
	if writer == nil {
		return errors.New("its session is no longer in the history")
	}
	described := history.Saved{Record: saved.Record, Execution: saved.Execution, Variables: saved.Variables}
	for _, lost := range saved.Lost {
		described.Lost = append(described.Lost, history.Lost(lost))
	}
	return writer.Put(described, holder, func(dir string) error {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		return fill(filepath.Join(dir, shelvedFile))
	})
}

func (s shelf) Get(ref string, place checkpoint.Place) (checkpoint.Stored, error) {
	saved, dir, done, err := s.store.Load(ref, history.Seeker{Workspace: place.Workspace, Kernel: place.Kernel, Session: place.Session, Python: place.Python})
	step := checkpoint.Step{Record: saved.Record, Execution: saved.Execution}
	return checkpoint.Stored{Step: step, Path: filepath.Join(dir, shelvedFile), Done: done}, err
}
