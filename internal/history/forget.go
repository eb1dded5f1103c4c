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

// Forget removes the session. One that is live loses what it has so far, and the rest when it ends.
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
	return true, errors.Join(err, s.removeState())
}

// All returns every session of a workspace, or of all if that is empty, whether or not it can be read.
func (s *Store) All(workspace string) (sessions []*Session) {
	folders := subfolders(s.root())
	if workspace != "" {
		folders = []string{filepath.Join(s.root(), workspaceKey(workspace))}
	}
	for _, folder := range folders {
		for _, dir := range subfolders(folder) {
			session := s.sessionAt(dir)
			_ = session.readHeader()
			sessions = append(sessions, session)
		}
	}
	return sessions
}
