// Package host lets kernels outlive their clients. A detached host process
// serves them on a private socket, and each client reaches it through a relay.
package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"amkernel/internal/system/names"
	"amkernel/internal/system/tempdir"
)

// The files in a share's directory.
const (
	lockFile     = "lock"   // held by the host for its whole life, and never removed
	socketFile   = "socket" // made and removed only under the lock
	logFile      = "host.log"
	manifestFile = "host.json"
	savedDir     = "saved"
)

// A Share is the name of a host, whether or not one is running.
type Share struct {
	name string
	dir  string
}

// Named returns the share of that name in a data directory. It touches no disk.
func Named(dataDir, name string) (Share, error) {
	if err := names.Check(name); err != nil {
		return Share{}, fmt.Errorf("%.100q is not a valid share name: it %w", name, err)
	}
	return Share{name: name, dir: filepath.Join(sharesDir(dataDir), name)}, nil
}

func sharesDir(dataDir string) string { return filepath.Join(dataDir, "share") }

func (s Share) path(file string) string { return filepath.Join(s.dir, file) }

func (s Share) create() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return s.checkPrivate()
}

func (s Share) checkPrivate() error {
	if err := tempdir.CheckPrivate(filepath.Dir(s.dir)); err != nil {
		return err
	}
	return tempdir.CheckPrivate(s.dir)
}

// list returns the shares that have a directory, by name.
func list(dataDir string) ([]Share, error) {
	entries, err := os.ReadDir(sharesDir(dataDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var shares []Share
	for _, entry := range entries {
		if share, err := Named(dataDir, entry.Name()); err == nil && entry.IsDir() {
			shares = append(shares, share)
		}
	}
	return shares, nil
}
