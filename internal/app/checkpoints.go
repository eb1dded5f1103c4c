package app

import (
	"path/filepath"
	"sync/atomic"

	"amkernel/internal/history"
	"amkernel/internal/run/checkpoint"
	"amkernel/internal/system/tempdir"
)

// addCheckpoints comes after the history, whose store is the shelf.
func (b *builder) addCheckpoints() error {
	mode, store := checkpoint.Mode(b.Checkpoint), b.keeper.Store
	if mode == checkpoint.Off {
		b.server.InForce = append(b.server.InForce, "Checkpoints are off, so nothing can be restored or recalled.")
	}
	b.kernels.Confined = b.Sandboxed()
	b.kernels.Checkpoints = &checkpoint.Config{
		Mode: mode, MaxMemory: int64(b.MaxMemory), MaxDisk: store.MaxBytes, Root: b.liveRoot(), Room: checkpoint.MachineRoom,
		Shelf: Shelf{store}, Lasting: store.Keep == history.KeepAll && mode != checkpoint.Off, Log: b.Log,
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
