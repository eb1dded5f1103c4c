package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"amkernel/internal/system/files"
	"amkernel/internal/system/units"
)

const (
	pruneLock = "prune.lock"

	// The store is measured when a server first writes, after it has written a part of the limit, and now and then.
	prunePart     = 16
	pruneInterval = 10 * time.Minute

	// settling is how long a session may take to claim the folder that it has made.
	settling = time.Minute
)

// ErrNoRoom is the error for variables that --keep-bytes does not allow.
var ErrNoRoom = errors.New("the variables do not fit in --keep-bytes")

// bounds decides when the store is pruned.
type bounds struct {
	pruning sync.Mutex

	mu       sync.Mutex
	written  int64
	measured time.Time
	stopped  bool
	pending  sync.WaitGroup
}

func (b *bounds) stop() {
	b.mu.Lock()
	b.stopped = true
	b.mu.Unlock()
	b.pending.Wait()
}

// inBackground starts work that Close waits for.
func (b *bounds) inBackground(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.stopped {
		b.pending.Go(work)
	}
}

// wrote prunes the store in the background, if that is due.
func (s *Store) wrote(size int64) {
	b := &s.bounds
	b.mu.Lock()
	b.written += size
	due := b.written > s.MaxBytes/prunePart || time.Since(b.measured) > pruneInterval
	if due {
		b.written, b.measured = 0, time.Now()
	}
	b.mu.Unlock()
	if due {
		b.inBackground(func() { s.prune(s.cellRoot(), "", 0) })
	}
}

func (s *Store) expired(changed time.Time) bool {
	return s.MaxAge > 0 && time.Since(changed) > s.MaxAge
}

// makeRoom removes older variables until the session's can take that many bytes in all.
func (w *Writer) makeRoom(size int64) error {
	if room := w.store.prune(w.store.root(), w.id, size); size > room {
		return fmt.Errorf("%w: they take %v, and %v of %v is free", ErrNoRoom, units.Bytes(size), units.Bytes(max(room, 0)), units.Bytes(w.store.MaxBytes))
	}
	return nil
}

// A portion is what is removed in one go.
type portion struct {
	size    int64
	changed time.Time
	remove  func() bool
}

// A survey is what one root holds.
type survey struct {
	cells, variables []portion
	fixed            int64 // the variables that cannot go
	ended            []*Session
}

// prune removes what is too old, then variables, then cells, until the root is within its bounds. It counts the
// variables of one session as the wanted size, and returns how much those may take.
func (s *Store) prune(root, session string, wanted int64) (room int64) {
	s.bounds.pruning.Lock()
	defer s.bounds.pruning.Unlock()
	if !files.IsDir(root) {
		return s.MaxBytes
	}
	if unlock, err := files.Lock(filepath.Join(root, pruneLock)); err == nil {
		defer unlock()
	}
	found := s.survey(root, session)
	// Cells never make way for variables, so only their own size counts against them.
	room = s.MaxBytes - s.trim(found.cells, s.MaxBytes) - found.fixed
	if wanted > room {
		wanted = 0 // nothing goes for what cannot fit anyway
	}
	left := s.trim(found.variables, room-wanted)
	for _, ended := range found.ended {
		ended.removeIfSpent()
	}
	if wanted > 0 {
		return room - left
	}
	return room
}

// trim removes the oldest portions until the rest is new and small enough, and returns the size of that.
func (s *Store) trim(portions []portion, limit int64) (size int64) {
	slices.SortStableFunc(portions, func(a, b portion) int { return a.changed.Compare(b.changed) })
	for _, p := range portions {
		size += p.size
	}
	for _, p := range portions {
		if (size > limit || s.expired(p.changed)) && p.remove() {
			size -= p.size
		}
	}
	return size
}

func (s *Store) survey(root, except string) (found survey) {
	for _, workspace := range subfolders(root) {
		for _, dir := range subfolders(workspace) {
			session := s.sessionAt(dir)
			if session.readHeader() != nil {
				continue
			}
			found.cells = append(found.cells, cellPortions(dir)...)
			live, held := session.Own() || session.claimed(), session.Holder() != ""
			if !live && !held {
				found.ended = append(found.ended, session)
			}
			saved, usable := session.Saved()
			switch {
			case session.ID == except || !files.IsDir(filepath.Join(dir, stateFolder)):
			case held:
				found.fixed += saved.Bytes
			case !usable && !live: // damaged, or its server was killed before it could finish or remove them
				session.evictState()
			case usable:
				if !live {
					_ = session.removeStatesBut(saved.Name)
				}
				found.variables = append(found.variables, portion{saved.Bytes, session.Updated, session.evictState})
			}
		}
	}
	return found
}

func cellPortions(dir string) (portions []portion) {
	add := func(paths ...string) {
		p := portion{remove: func() bool {
			return !slices.ContainsFunc(paths, func(path string) bool { return removeAll(path) != nil })
		}}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				p.size, p.changed = p.size+info.Size(), info.ModTime()
			}
		}
		portions = append(portions, p)
	}
	forms, _ := os.ReadDir(filepath.Join(dir, formsFolder))
	for _, form := range forms {
		add(filepath.Join(dir, formsFolder, form.Name()))
	}
	for _, first := range segments(dir) {
		add(segmentPath(dir, first, outputsSuffix), segmentPath(dir, first, cellsSuffix))
	}
	if running := filepath.Join(dir, runningFile); files.Exists(running) {
		add(running)
	}
	return portions
}

// removeIfSpent removes an ended session of which nothing is left, or that was forgotten while it lasted.
func (s *Session) removeIfSpent() {
	entries, _ := os.ReadDir(s.cells)
	holdsAny := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == stateFolder || entry.Name() == runningFile || strings.HasSuffix(entry.Name(), cellsSuffix)
	})
	if s.forgotten() || !holdsAny && time.Since(s.Updated) > settling {
		_ = removeSession(s.cells)
	}
}

func removeSession(dir string) error {
	err := removeAll(dir)
	_ = os.Remove(filepath.Dir(dir)) // if it was the workspace's last
	return err
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// Size is what the session takes on disk.
func (s *Session) Size() int64 { return sizeOf(s.cells) }
