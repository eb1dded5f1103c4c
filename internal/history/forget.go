package history

import (
	"errors"
	"os"
	"path/filepath"

	"amkernel/internal/system/files"
)

// forgottenFile tells a live session's server to keep nothing of it when it ends.
const forgottenFile = "forgotten"

func (s *Session) forgotten() bool { return files.Exists(filepath.Join(s.home, forgottenFile)) }

// Forget removes the session. One that is live loses what it has so far, except the variables of a sleeping
// kernel, and the rest when it ends.
func (s *Session) Forget() (live bool, err error) {
	if !s.claimed() {
		return false, removeSession(s.home)
	}
	err = os.WriteFile(filepath.Join(s.home, forgottenFile), nil, 0o600)
	for _, p := range cellPortions(s.home) {
		if !p.remove() {
			err = errors.Join(err, errors.New("some cells of session "+s.ID+" could not be removed"))
			break
		}
	}
	if s.Holder() != Asleep {
		err = errors.Join(err, s.removeState())
	}
	return true, err
}

// All returns every session in the data directory, whether or not it can be read.
func (s *Store) All() (sessions []*Session) {
	for _, workspace := range subfolders(s.root()) {
		for _, dir := range subfolders(workspace) {
			sessions = append(sessions, s.sessionAt(dir))
		}
	}
	return sessions
}
