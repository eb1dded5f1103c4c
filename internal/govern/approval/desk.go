// Package approval holds questions that wait for a person, who may answer from another process.
//
// A question is a file whose suffix is its state. An answer renames it and the asker removes it, so of any two that
// race, exactly one succeeds.
package approval

import (
	"crypto/rand"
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

	"amkernel/internal/system/files"
)

const (
	formatVersion = 1
	idLength      = 8

	pending  = ".pending"
	approved = ".approved"
	denied   = ".denied"
	held     = ".lock" // locked for as long as the asker lives
)

// Request is what a person is asked about.
type Request struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Expires   time.Time `json:"expires"`
	Agent     string    `json:"agent"`
	Kernel    string    `json:"kernel"`
	Title     string    `json:"title"`
	Workspace string    `json:"workspace"`
	Rule      string    `json:"rule"`
	Operation string    `json:"operation"`
	Target    string    `json:"target"`
}

// String quotes all that an agent chose, so that none of it can pass for our own words.
func (r Request) String() string {
	text := fmt.Sprintf("Agent %q wants to %s %q (rule %q, kernel %q in %q", r.Agent, r.verb(), r.Target, r.Rule, r.Kernel, r.Workspace)
	if r.Title != "" {
		text += fmt.Sprintf(", cell titled %q", r.Title)
	}
	return text + ")."
}

func (r Request) verb() string {
	switch r.Operation {
	case "connect":
		return "connect to"
	case "mcp":
		return "call"
	case "spawn":
		return "run"
	}
	return r.Operation
}

// Desk holds the questions of all servers that use one data directory.
type Desk struct{ dir string }

// NewDesk touches no disk.
func NewDesk(dataDir string) *Desk { return &Desk{filepath.Join(dataDir, "approvals")} }

func (d *Desk) path(id, state string) string { return filepath.Join(d.dir, id+state) }

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

// Pending lists the open questions, the most urgent first, and removes those of dead servers.
func (d *Desk) Pending() ([]Request, error) {
	entries, err := os.ReadDir(d.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	requests := []Request{}
	for _, entry := range entries {
		state := filepath.Ext(entry.Name())
		id := strings.TrimSuffix(entry.Name(), state)
		if !slices.Contains([]string{pending, approved, denied}, state) || d.removeIfAbandoned(id) || state != pending {
			continue
		}
		if request, err := readRequest(d.path(id, pending)); err == nil && time.Now().Before(request.Expires) {
			requests = append(requests, request)
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.Expires.Compare(b.Expires) })
	return requests, nil
}

func readRequest(path string) (request Request, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &request)
	}
	if err == nil && request.Version != formatVersion {
		err = fmt.Errorf("%s has format version %d", path, request.Version)
	}
	return request, err
}

func (d *Desk) removeIfAbandoned(id string) bool {
	lock := flock.New(d.path(id, held))
	if free, _ := lock.TryRLock(); !free {
		return false
	}
	d.remove(id, lock)
	return true
}

func (d *Desk) remove(id string, lock *flock.Flock) {
	_ = lock.Close()
	for _, state := range []string{pending, approved, denied, held} {
		_ = os.Remove(d.path(id, state))
	}
}

// takeTurn keeps those who close a question apart. Windows renames a file by its handle, so two renames can both succeed.
func (d *Desk) takeTurn() (unlock func(), err error) { return files.Lock(d.dir + held) }

// Answer approves or denies an open question, once.
func (d *Desk) Answer(id string, approve bool) (Request, error) {
	requests, err := d.Pending()
	if err != nil {
		return Request{}, err
	}
	closed := fmt.Errorf("no request %.40q is waiting: it was answered, expired or never existed; `amkernel approve` lists those that are", id)
	i := slices.IndexFunc(requests, func(r Request) bool { return strings.EqualFold(r.ID, id) })
	if i < 0 {
		return Request{}, closed
	}
	state := denied
	if approve {
		state = approved
	}
	unlock, err := d.takeTurn()
	if err != nil {
		return Request{}, err
	}
	defer unlock()
	err = os.Rename(d.path(requests[i].ID, pending), d.path(requests[i].ID, state))
	if errors.Is(err, fs.ErrNotExist) {
		err = closed
	}
	return requests[i], err
}
