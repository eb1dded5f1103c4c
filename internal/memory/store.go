package memory

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"amkernel/internal/system/files"
)

const (
	formatVersion = 1
	valuesBucket  = "values"
	metaBucket    = "meta"
	usageKey      = "usage"
)

// Store holds one bbolt file for each agent. A file is open, and so locked, only during an operation.
type Store struct {
	dir   string
	quota int64

	mu      sync.Mutex  // bbolt polls for a held file lock, which our own callers need not do
	damaged os.FileInfo // a file that bbolt panicked on, and may still hold locked
}

// New touches no disk. quota bounds each agent's keys and values, in bytes.
func New(dataDir string, quota int64) *Store {
	return &Store{dir: filepath.Join(dataDir, "memory"), quota: quota}
}

// usage is kept beside the values, so that a write need not add them all up.
type usage struct {
	Version int   `json:"version"`
	Keys    int64 `json:"keys"`
	Bytes   int64 `json:"bytes"`
}

func (u *usage) add(sign int64, key string, value []byte) {
	u.Keys += sign
	u.Bytes += sign * int64(len(key)+len(value))
}

// path is readable for people, and by its hash distinct for any two names, also where file names ignore case.
func (s *Store) path(agent string) string {
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(agent))
	sum := sha256.Sum256([]byte(agent))
	return filepath.Join(s.dir, fmt.Sprintf("%.40s-%x.db", readable, sum[:12]))
}

func (s *Store) exists(agent string) bool {
	_, err := os.Stat(s.path(agent))
	return !errors.Is(err, fs.ErrNotExist)
}

// create makes a missing file under another name first: one that a full disk or a crash cut short could never be opened.
func (s *Store) create(agent string) error {
	if s.exists(agent) {
		return nil
	}
	unlock, err := files.Lock(filepath.Join(s.dir, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if s.exists(agent) {
		return nil
	}
	draft := filepath.Join(s.dir, "draft")
	_ = os.Remove(draft)
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	defer files.SyncDir(s.dir)
	return os.Rename(draft, s.path(agent))
}

// view calls read unless the agent has stored nothing.
func (s *Store) view(agent string, read func(values *bolt.Bucket) error) error {
	if !s.exists(agent) {
		return nil
	}
	return s.open(agent, true, func(db *bolt.DB) error {
		return db.View(func(tx *bolt.Tx) error {
			values := tx.Bucket([]byte(valuesBucket))
			if _, err := readUsage(tx); err != nil || values == nil {
				return err
			}
			return read(values)
		})
	})
}

func (s *Store) update(agent string, change func(values *bolt.Bucket, used *usage) error) error {
	// Reading first finds damage while it is harmless: on Windows, opening for writing resizes the file.
	if err := errors.Join(s.view(agent, func(*bolt.Bucket) error { return nil }), s.create(agent)); err != nil {
		return err
	}
	return s.open(agent, false, func(db *bolt.DB) error {
		return db.Update(func(tx *bolt.Tx) error {
			used, err := readUsage(tx)
			if err != nil {
				return err
			}
			values, valuesErr := tx.CreateBucketIfNotExists([]byte(valuesBucket))
			meta, metaErr := tx.CreateBucketIfNotExists([]byte(metaBucket))
			if err := errors.Join(valuesErr, metaErr); err != nil {
				return err
			}
			if err := change(values, &used); err != nil {
				return err
			}
			encoded, err := json.Marshal(used)
			if err != nil {
				return err
			}
			return meta.Put([]byte(usageKey), encoded)
		})
	})
}

func readUsage(tx *bolt.Tx) (usage, error) {
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil {
		return usage{Version: formatVersion}, nil
	}
	var used usage
	if json.Unmarshal(meta.Get([]byte(usageKey)), &used) != nil || used.Version != formatVersion {
		return used, fmt.Errorf("%s is not in memory format %d, which this amkernel reads", tx.DB().Path(), formatVersion)
	}
	return used, nil
}

func (s *Store) open(agent string, readOnly bool, use func(*bolt.DB) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := s.path(agent)
	damage := fmt.Errorf("%s is damaged; move it away to start with an empty memory", path)
	info, _ := os.Stat(path)
	if os.SameFile(info, s.damaged) {
		return damage
	}
	// bbolt panics on a damaged page, and faults on a file that was cut short.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			s.damaged, err = info, damage
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: files.LockPatience})
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) {
		return damage
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("another process has held %s for %v", path, files.LockPatience)
	}
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", path, err)
	}
	defer db.Close()
	return use(db)
}
