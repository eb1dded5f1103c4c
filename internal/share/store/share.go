// Package store is a share's folder in the data directory: its lock, its settings, and what a stopped host leaves.
package store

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
	LockFile     = "lock"   // held by the host for its whole life, and never removed
	SocketFile   = "socket" // made and removed only under the lock
	LogFile      = "host.log"
	manifestFile = "host.json"
	SavedDir     = "saved"
)

// A Share is the name of a host, whether or not one is running.
type Share struct {
	Name string
	dir  string
}

// Named returns the share of that name in a data directory. It touches no disk.
func Named(dataDir, name string) (Share, error) {
	if err := names.Check(name); err != nil {
		return Share{}, fmt.Errorf("%.100q is not a valid share name: it %w", name, err)
	}
	return Share{Name: name, dir: filepath.Join(sharesDir(dataDir), name)}, nil
}

func sharesDir(dataDir string) string { return filepath.Join(dataDir, "share") }

func (s Share) Path(file string) string { return filepath.Join(s.dir, file) }

func (s Share) Create() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return s.CheckPrivate()
}

func (s Share) CheckPrivate() error {
	if err := tempdir.CheckPrivate(filepath.Dir(s.dir)); err != nil {
		return err
	}
	return tempdir.CheckPrivate(s.dir)
}

// List returns the shares that have a directory, by name.
func List(dataDir string) ([]Share, error) {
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
