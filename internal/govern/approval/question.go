package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"amkernel/internal/system/files"
)

// pollInterval is below what a person notices, and runs only while a question is open.
const pollInterval = 50 * time.Millisecond

// Outcome is how a question ended.
type Outcome struct {
	Approved bool
	Reason   string
}

// Question is an open request, as its asker holds it.
type Question struct {
	Request
	desk    *Desk
	lock    *flock.Flock
	replies chan bool
}

// Ask opens a question. The caller must Wait for it.
func (d *Desk) Ask(request Request, timeout time.Duration) (*Question, error) {
	request.Version, request.ID, request.Expires = formatVersion, newID(), time.Now().Add(timeout)
	q := &Question{request, d, flock.New(d.path(request.ID, held)), make(chan bool, 1)}
	if err := q.publish(); err != nil {
		d.remove(q.ID, q.lock)
		return nil, fmt.Errorf("cannot ask for approval: %w", err)
	}
	return q, nil
}

func (q *Question) publish() error {
	if err := os.MkdirAll(q.desk.dir, 0o700); err != nil {
		return err
	}
	if _, err := q.desk.Pending(); err != nil { // sweeps
		return err
	}
	if err := q.lock.Lock(); err != nil {
		return err
	}
	data, err := json.Marshal(q.Request)
	if err != nil {
		return err
	}
	return files.Replace(q.desk.path(q.ID, pending), data, 0o600)
}

// Reply gives the answer that a person gave in the MCP client. Only the first answer, from anywhere, counts.
func (q *Question) Reply(approve bool) {
	select {
	case q.replies <- approve:
	default:
	}
}

// Wait ends the question. Anything but a person's yes in time is a denial.
func (q *Question) Wait(ctx context.Context) Outcome {
	defer q.desk.remove(q.ID, q.lock)
	outcome := q.await(ctx)
	if unlock, err := q.desk.takeTurn(); err == nil {
		defer unlock()
	}
	if os.Remove(q.desk.path(q.ID, pending)) == nil || ctx.Err() != nil {
		return outcome
	}
	// A command got there first.
	if _, err := os.Stat(q.desk.path(q.ID, approved)); err == nil {
		return Outcome{true, "a person approved it by command"}
	}
	return Outcome{false, "a person denied it by command"}
}

func (q *Question) await(ctx context.Context) Outcome {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	// The wall clock, which goes on while the machine sleeps, is the one that the commands judge by.
	for expires := q.Expires.Round(0); time.Now().Before(expires); {
		select {
		case approve := <-q.replies:
			if !time.Now().Before(expires) {
				continue
			}
			if approve {
				return Outcome{true, "a person approved it in the client"}
			}
			return Outcome{false, "a person denied it in the client"}
		case <-ctx.Done():
			return Outcome{false, "the cell was stopped before anyone answered"}
		case <-poll.C:
			if _, err := os.Stat(q.desk.path(q.ID, pending)); errors.Is(err, fs.ErrNotExist) {
				return Outcome{}
			}
		}
	}
	return Outcome{false, "the request expired before anyone answered"}
}
