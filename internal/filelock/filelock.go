// Package filelock lets processes that share a directory take short turns.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Patience bounds the wait for another process, which may have been stopped while it held a lock.
const Patience = 10 * time.Second

// Hold locks a file, which it creates with its private directory if need be.
func Hold(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	lock := flock.New(path)
	if _, err = lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another process has held %s for %v", path, Patience)
	}
	return func() { _ = lock.Close() }, err
}
