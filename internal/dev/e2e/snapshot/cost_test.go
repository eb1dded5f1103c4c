package snapshot

import (
	"io/fs"
	"path/filepath"
	"testing"

	"amkernel/internal/dev/harness"
)

// Pickled one by one, these views of 5 MB would take more than a gigabyte. The zeros take no memory.
func TestViewsCostTheBytesThatTheyHold(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--python", harness.Need(t, "TEST_SCIENCE_PYTHON"), "--checkpoint", "save", "--keep", "cells")
	c.Must(`
import multiprocessing, numpy as np, pyarrow as pa
windows = np.lib.stride_tricks.sliding_window_view(np.random.rand(200_000), 400)
whole = pa.array(np.random.rand(400_000)); slices = [whole[n:n + 2] for n in range(200)]
untouched = np.zeros(20_000_000)`)
	awaitSave(c, 1)
	var size int64
	for _, dir := range []string{c.Home, c.Temp} {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			return nil
		})
	}
	if size > 20<<20 {
		t.Errorf("the server's folders hold %d MB", size>>20)
	}
	c.Equal("with multiprocessing.get_context('fork').Pool(1) as pool: sums = pool.map(np.sum, [[1.5, 2]])\nfloat(sums[0])", "3.5")
}
