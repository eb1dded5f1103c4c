package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// LockPatience bounds the wait for another process, which may have been stopped while it held a lock.
const LockPatience = 10 * time.Second

// Lock locks a file, which it creates with its private directory if need be.
func Lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), LockPatience)
	defer cancel()
	lock := flock.New(path)
	if _, err = lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another process has held %s for %v", path, LockPatience)
	}
	return func() { _ = lock.Close() }, err
}
