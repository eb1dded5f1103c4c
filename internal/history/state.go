package history

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"amkernel/internal/system/files"
	"amkernel/internal/system/names"
	"amkernel/internal/system/proctree"
)

const (
	stateFolder = "state"
	savedFile   = "saved.json"
	heldFile    = "held"
	stateLock   = "state.lock" // shared by those who read or write the variables
)

// Saved describes a session's last state on disk.
type Saved struct {
	Record    string   `json:"record"` // the id of the last record that it holds
	Execution int      `json:"execution"`
	Variables []string `json:"variables"`
	Lost      []Lost   `json:"lost,omitempty"`

	// Put sets these.
	At    time.Time `json:"at"`
	Name  string    `json:"name"` // in the folder of states
	Bytes int64     `json:"bytes"`
}

// Lost is a variable that could not be saved.
type Lost struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Put replaces the session's state with the file or folder that fill makes at path, whole or not at all. Older
// variables make way for it; if that is not enough, the error is ErrNoRoom. A state with a holder, such as "share ml",
// is the only copy: it always fits, and stays, whatever --keep says, until Release or DropState.
func (w *Writer) Put(saved Saved, holder string, fill func(path string) error) error {
	w.putting.Lock()
	defer w.putting.Unlock()
	saved.At, saved.Name = time.Now(), rand.Text()[:8]
	path := filepath.Join(w.home(), stateFolder, saved.Name)
	err := w.claim()
	session := w.session()
	done := session.lockState()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = fill(path)
	}
	if saved.Bytes = sizeOf(path); err == nil && holder == "" {
		err = w.makeRoom(saved.Bytes)
	} else if err == nil {
		err = files.Replace(filepath.Join(w.home(), heldFile), []byte(holder), 0o600)
	}
	if err == nil {
		text, _ := json.Marshal(saved)
		err = replaceDespiteReaders(filepath.Join(w.home(), savedFile), text)
	}
	if done(); err != nil {
		_ = removeAll(path)
		return err
	}
	session.unlessInUse(func() error { return session.removeStatesBut(saved.Name) })
	return nil
}

// replaceDespiteReaders tries again, since Windows does not replace a file while another process reads it.
func replaceDespiteReaders(path string, text []byte) (err error) {
	for range 5 {
		if err = files.Replace(path, text, 0o600); err == nil || runtime.GOOS != "windows" {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

func (s *Session) removeStatesBut(name string) (err error) {
	entries, _ := os.ReadDir(filepath.Join(s.home, stateFolder))
	for _, entry := range entries {
		if entry.Name() != name {
			err = errors.Join(err, removeAll(filepath.Join(s.home, stateFolder, entry.Name())))
		}
	}
	return err
}

// Release says that the variables are no longer the only copy: they were loaded whole, or given up.
// They stay only if the session was to keep its variables.
func (s *Session) Release() error {
	if !s.Own() && (s.Keep != KeepAll || s.forgotten()) {
		return s.DropState()
	}
	return removeAll(filepath.Join(s.home, heldFile))
}

// DropState removes the session's variables, held or not.
func (s *Session) DropState() error {
	if !s.Own() && !s.claimed() && (s.Keep == KeepNothing || s.forgotten()) {
		return removeSession(s.home)
	}
	return s.removeState()
}

// Holder names who holds the session's variables, if anyone does.
func (s *Session) Holder() string {
	path := filepath.Join(s.home, heldFile)
	holder := files.Peek(path)
	if holder == "" && files.Exists(path) {
		return "an unknown holder"
	}
	return holder
}

// Held returns the sessions whose variables that holder holds, in any workspace.
func (s *Store) Held(holder string) (held []*Session) {
	for _, workspace := range subfolders(s.root()) {
		for _, dir := range subfolders(workspace) {
			if files.Peek(filepath.Join(dir, heldFile)) == holder {
				if session := s.sessionAt(dir); session.readHeader() == nil {
					held = append(held, session)
				}
			}
		}
	}
	return held
}

// Saved describes the session's variables, if they are on disk.
func (s *Session) Saved() (saved Saved, ok bool) {
	if s.Keep != KeepAll && !s.Own() && s.Holder() == "" {
		return saved, false
	}
	text, err := os.ReadFile(filepath.Join(s.home, savedFile))
	return saved, err == nil && json.Unmarshal(text, &saved) == nil && names.Valid(saved.Name) && files.Exists(s.statePath(saved))
}

func (s *Session) statePath(saved Saved) string {
	return filepath.Join(s.home, stateFolder, saved.Name)
}

// UseState returns what Put last made, which stays until done is called. Ask CheckTerms before loading it.
func (s *Session) UseState() (saved Saved, path string, done func(), err error) {
	done = s.lockState()
	saved, ok := s.Saved()
	if !ok {
		done()
		return saved, "", nil, fmt.Errorf("the variables of session %s were not saved, or are no longer kept", s.ID)
	}
	return saved, s.statePath(saved), done, nil
}

// lockState keeps the bounds away from the variables. Where there are no locks, a file may go missing, which shows.
func (s *Session) lockState() (unlock func()) {
	lock := flock.New(filepath.Join(s.home, stateLock))
	_ = lock.RLock()
	return func() { _ = lock.Close() }
}

// unlessInUse removes something of the variables, unless someone is reading or writing them, and reports whether it did.
func (s *Session) unlessInUse(remove func() error) bool {
	lock := flock.New(filepath.Join(s.home, stateLock))
	defer lock.Close()
	if free, err := lock.TryLock(); err == nil && !free {
		return false
	}
	return remove() == nil
}

func (s *Session) evictState() bool {
	return s.unlessInUse(func() error {
		if s.Holder() != "" { // since the survey
			return errors.New("it is held")
		}
		return s.removeState()
	})
}

func (s *Session) removeState() error {
	return errors.Join(removeAll(filepath.Join(s.home, savedFile)), removeAll(filepath.Join(s.home, stateFolder)), removeAll(filepath.Join(s.home, heldFile)))
}

func removeAll(path string) error { return proctree.RemoveAll(path) }
