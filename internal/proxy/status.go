package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const statusVersion = 1

// State is what a proxy's child is doing.
type State string

// The states of a child.
const (
	Down     State = "down" // no process; the next real request starts one
	Starting State = "starting"
	Running  State = "running"
	Paused   State = "paused" // stopped, with its memory kept
	Lost     State = "lost"   // it died holding the session's state
)

// Status describes one live proxy. It is at most a moment old.
type Status struct {
	Version   int     `json:"version"`
	Name      string  `json:"name"`
	Pid       int     `json:"pid"`
	Profile   Profile `json:"profile"`
	State     State   `json:"state"`
	Processes int     `json:"processes"` // in the child's tree
	Bytes     int64   `json:"bytes"`     // their memory
	Pending   int     `json:"pending"`   // requests in flight, in both directions

	Starts    int       `json:"starts"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	StartMs   float64   `json:"startMs"` // the last start, until the handshake was answered
	Resumes   int       `json:"resumes"`
	ResumedAt time.Time `json:"resumedAt,omitzero"`
	ResumeMs  float64   `json:"resumeMs"`
}

// String is the proxy's line in `amkernel status`.
func (s Status) String() string {
	noun := "processes"
	if s.Processes == 1 {
		noun = "process"
	}
	line := fmt.Sprintf("proxy %s (pid %d, %s): %s, %d %s, %d pending", s.Name, s.Pid, s.Profile, s.State, s.Processes, noun, s.Pending)
	if s.Starts > 0 {
		line += fmt.Sprintf(", started %s in %.0f ms", s.StartedAt.Local().Format(time.DateTime), s.StartMs)
	}
	if s.Resumes > 0 {
		line += fmt.Sprintf(", resumed %s in %.1f ms", s.ResumedAt.Local().Format(time.DateTime), s.ResumeMs)
	}
	return line
}

// List returns the live proxies that use stateDir, by name, and never nil. It
// removes the records of dead ones.
func List(stateDir string) ([]Status, error) {
	all := []Status{}
	names, err := os.ReadDir(stateDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return all, fmt.Errorf("listing proxies: %w", err)
	}
	for _, name := range names {
		if name.IsDir() {
			all = append(all, folder(filepath.Join(stateDir, name.Name())).live()...)
		}
	}
	slices.SortFunc(all, func(a, b Status) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Pid-b.Pid) })
	return all, nil
}

// live tells the living from the dead by the lock that each proxy holds, since
// a pid may have been given to another process.
func (f folder) live() []Status {
	var found []Status
	for _, entry := range f.entries() {
		instance, isStatus := strings.CutSuffix(entry.Name(), statusSuffix)
		if !isStatus {
			continue
		}
		data, err := f.read(entry.Name())
		var status Status
		if err != nil || json.Unmarshal(data, &status) != nil || status.Version != statusVersion {
			continue
		}
		lock := flock.New(f.path(instance+lockSuffix), flock.SetFlag(os.O_RDONLY|noFollow))
		free, err := lock.TryRLock()
		lock.Close()
		switch {
		case free || errors.Is(err, fs.ErrNotExist):
			f.forget(instance)
		case err == nil:
			found = append(found, status)
		}
	}
	return found
}

func (f folder) forget(instance string) {
	f.remove(instance + statusSuffix)
	f.remove(instance + lockSuffix)
}
