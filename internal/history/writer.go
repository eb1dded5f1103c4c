package history

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"amkernel/internal/system/files"
	"amkernel/internal/system/tempdir"
)

// A Writer keeps one session of this server. No method that a cell's reply waits for touches the disk.
type Writer struct {
	store  *Store
	id     string
	serial int64 // orders this server's sessions
	header Header
	key    func() string // of the workspace
	ended  atomic.Bool

	previous atomic.Pointer[string] // the session that Previous stands for, once that is known

	queue   queue
	log     cellLog
	watch   watch
	putting sync.Mutex

	claiming sync.Mutex
	lock     *flock.Flock
	released bool
}

var serials atomic.Int64

// Begin returns the writer of the seeker's session. If that is new, the kernel's earlier one has ended.
func (s *Store) Begin(seeker Seeker) *Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.writers[seeker.Session]; w != nil {
		return w
	}
	for _, earlier := range s.writers {
		// The session before a reset stays ours, since its last state may yet be put, and asked for.
		switch {
		case earlier.header.Kernel != seeker.Kernel:
		case earlier.ended.Swap(true):
			s.bounds.inBackground(func() { _ = earlier.release(true) })
		case s.Keep != KeepNothing:
			s.bounds.inBackground(earlier.markEnded)
		}
	}
	w := &Writer{store: s, id: seeker.Session, serial: serials.Add(1)}
	w.header = Header{Version: version, Kernel: seeker.Kernel, Workspace: seeker.Workspace, Started: time.Now(), Keep: s.Keep, Terms: s.Terms}
	w.header.Terms.Python = s.identify(seeker.Python)
	w.key = sync.OnceValue(func() string { return workspaceKey(seeker.Workspace) })
	if before := s.latestOf(seeker); before != nil {
		w.previous.Store(&before.id)
	}
	s.writers[w.id] = w
	return w
}

// latestOf returns the kernel's latest other session in this server, or nil. The caller holds s.mu.
func (s *Store) latestOf(seeker Seeker) (latest *Writer) {
	for _, w := range s.writers {
		if w.header.Kernel == seeker.Kernel && w.id != seeker.Session && (latest == nil || w.serial > latest.serial) {
			latest = w
		}
	}
	return latest
}

func (w *Writer) previousID() string {
	if id := w.previous.Load(); id != nil {
		return *id
	}
	return ""
}

func (w *Writer) home() string    { return filepath.Join(w.store.root(), w.key(), w.id) }
func (w *Writer) cellDir() string { return filepath.Join(w.store.cellRoot(), w.key(), w.id) }

func (w *Writer) session() *Session {
	return &Session{ID: w.id, Header: w.header, Updated: w.queue.latest(w.header.Started), store: w.store, cells: w.cellDir(), home: w.home()}
}

// Session is the reader of what the writer writes.
func (w *Writer) Session() *Session { return w.session() }

// claim makes the session's folder in the data directory, again if someone has removed it, and shows that it is live.
func (w *Writer) claim() error {
	w.claiming.Lock()
	defer w.claiming.Unlock()
	path := filepath.Join(w.home(), liveLock)
	switch {
	case w.released:
		return errors.New("the session has ended")
	case w.store.DataDir == "":
		return errors.New("there is no data directory; name one with --data-dir")
	case w.lock != nil && files.Exists(path):
		return nil
	}
	if err := w.makeFolder(w.store.root(), w.home()); err != nil {
		return err
	}
	if w.lock != nil {
		_ = w.lock.Close()
	}
	w.lock = flock.New(path)
	if err := w.lock.Lock(); err != nil && !files.Exists(path) {
		return err
	}
	return nil
}

func (w *Writer) makeFolder(root, dir string) error {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	if err := tempdir.CheckPrivate(root); err != nil {
		return err
	}
	err := os.MkdirAll(dir, 0o700)
	if errors.Is(err, os.ErrNotExist) { // another server has just removed the workspace's empty folder
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	text, _ := json.Marshal(w.header)
	return files.Replace(filepath.Join(dir, headerFile), text, 0o600)
}

// prepareCells makes the folder that cells go to.
func (w *Writer) prepareCells() error {
	if w.store.Keep != KeepNothing {
		return w.claim()
	}
	if files.Exists(filepath.Join(w.cellDir(), headerFile)) {
		return nil
	}
	if _, err := w.store.Temp.Ensure(); err != nil {
		return err
	}
	return w.makeFolder(w.store.cellRoot(), w.cellDir())
}

func (w *Writer) markEnded() {
	w.writeRunning(nil)
	_ = os.WriteFile(filepath.Join(w.home(), endedFile), nil, 0o600)
}

// release ends the session for good, and removes what is not to outlive it.
func (w *Writer) release(keepCells bool) (err error) {
	w.ended.Store(true)
	w.Watch(nil)
	if keepCells {
		w.writeRunning(nil)
	}
	w.log.mu.Lock()
	w.log.closed = true
	w.log.mu.Unlock()
	w.putting.Lock()
	defer w.putting.Unlock()
	w.claiming.Lock()
	lock := w.lock
	w.lock, w.released = nil, true
	w.claiming.Unlock()
	if lock != nil {
		session := w.session()
		held := session.Holder() != ""
		if !held && w.store.Keep != KeepAll {
			err = session.removeState()
		}
		_ = lock.Close() // Windows does not remove an open file
		if !held && (w.store.Keep == KeepNothing || session.forgotten()) {
			err = removeSession(w.home())
		}
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.writers, w.id)
	return err
}
