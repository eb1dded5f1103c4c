package checkpoint

import (
	"context"
	"fmt"
	"time"

	"amkernel/internal/output/record"
	"amkernel/internal/run/snapshot"
)

const (
	settleTime = 2 * time.Second  // without a cell's end, after which the state goes to the shelf
	longestDue = 30 * time.Second // for cells that never leave such a gap
)

// A Shelf keeps the last state of each session beyond the server's life.
type Shelf interface {
	// Put replaces a session's state by the file that fill makes. A holder keeps the shelf's bounds from removing it.
	Put(session string, saved Saved, holder string, fill func(path string) error) error

	// Get finds Previous or an id, if a kernel in that place may load it. The error says what there is.
	Get(ref string, place Place) (Stored, error)

	// Drop removes a session's state.
	Drop(session string)
}

// A Place says who is asking the shelf.
type Place struct{ Workspace, Kernel, Session, Python string }

// Saved describes a file for the shelf.
type Saved struct {
	Step
	Variables []string
	Lost      []record.Lost
}

// Stored is a file on the shelf, which stays there until Done is called.
type Stored struct {
	Step
	Path string
	Done func()
}

// past is the last state of the session that a reset ended.
type past struct {
	*Checkpoint
	session string
}

type shelving struct {
	timer     *time.Timer
	dueSince  time.Time
	notBefore time.Time // a failure is not repeated at once
	failing   bool
	last      *Checkpoint // its file stays, so that the next one shares the pieces
	done      [2]past     // what the shelf has of the present session and of the one before
}

func (t *Timeline) fromShelf(ref string) (Stored, error) {
	place, err := t.place()
	if err != nil {
		return Stored{}, err
	}
	t.mu.Lock()
	place.Session = t.session
	choices := t.choices()
	t.mu.Unlock()
	stored, err := t.config.Shelf.Get(ref, place)
	if err != nil {
		return stored, fmt.Errorf("there is no checkpoint %q in this session, and %w%s", ref, err, choices)
	}
	return stored, nil
}

func (t *Timeline) shelveSoon() {
	s, now := &t.shelving, time.Now()
	if !t.config.Lasting && len(t.leftBehind()) == 0 {
		return
	}
	if s.timer == nil {
		s.dueSince = now
	}
	delay := max(min(settleTime, longestDue-now.Sub(s.dueSince)), s.notBefore.Sub(now))
	t.after(&s.timer, delay, func() { t.background.Go(t.settle) })
}

// leftBehind are the copies from before a reset, each of which keeps the old process's keeper alive.
func (t *Timeline) leftBehind() (copies []*Checkpoint) {
	for _, c := range t.kept {
		if c.copy != nil && c.ordinal == 0 && c.source != t.source {
			copies = append(copies, c)
		}
	}
	return copies
}

func (t *Timeline) settle() {
	t.shelveAll(t.closing)
	t.mu.Lock()
	copies := t.leftBehind()
	t.mu.Unlock()
	for _, c := range copies {
		_ = t.spill(t.closing, c) // the copy stays if that fails
	}
}

// shelveAll puts on the shelf what it lacks of this session and the one before.
func (t *Timeline) shelveAll(ctx context.Context) {
	if !t.config.Lasting {
		return
	}
	select {
	case t.settling <- struct{}{}:
		defer func() { <-t.settling }()
	case <-ctx.Done():
		return
	}
	// The present session is last, as the one whose pieces the next file can share.
	t.shelveIfNew(ctx, 1, func() past { return t.past })
	t.shelveIfNew(ctx, 0, func() past { return past{t.newest(), t.session} })
}

func (t *Timeline) shelveIfNew(ctx context.Context, slot int, find func() past) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, last := &t.shelving, find()
	if last.Checkpoint == nil || !last.held() || last.session == "" || last == s.done[0] || last == s.done[1] {
		return
	}
	last.users++
	began := time.Now()
	t.mu.Unlock()
	err := t.put(ctx, last, "", Order{Pieces: true, Thrifty: true})
	t.mu.Lock()
	last.users--
	if err == nil {
		s.last, s.done[slot], s.failing = last.Checkpoint, last, false
	} else if ctx.Err() == nil {
		t.config.Log.Warn("the variables were not kept for a later session", "error", err)
		if s.notBefore = time.Now().Add(10 * time.Since(began)); !s.failing {
			t.notices = append(t.notices, fmt.Sprintf("The variables will not outlast this server, as they could not be put on disk: %v.", err))
		}
		s.failing = true
	}
	t.tidy()
}

func (t *Timeline) put(ctx context.Context, last past, holder string, order Order) error {
	file, report, err := t.write(ctx, last.Checkpoint, order)
	if err != nil {
		return err
	}
	saved := Saved{last.Step, report.Variables, report.Lost}
	return t.config.Shelf.Put(last.session, saved, holder, func(path string) error { return snapshot.Copy(file, path) })
}

// Shelve puts a checkpoint on the shelf as the last state of the session, which has begun, for a holder.
func (t *Timeline) Shelve(ctx context.Context, c *Checkpoint, holder string) error {
	select {
	case t.settling <- struct{}{}:
		defer func() { <-t.settling }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	t.mu.Lock()
	last := past{c, t.session}
	t.mu.Unlock()
	err := t.put(ctx, last, holder, Order{Pieces: true})
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.shelving.last, t.shelving.done[0] = c, last
	}
	return err
}

// Session is that of the latest cell, or empty if none has begun since the start or a reset.
func (t *Timeline) Session() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session
}

// Discard takes the kernel's states off the shelf, and keeps Close from putting any there.
func (t *Timeline) Discard() {
	t.mu.Lock()
	sessions := []string{t.session, t.past.session}
	t.session, t.past.session = "", ""
	t.mu.Unlock()
	t.settling <- struct{}{}
	defer func() { <-t.settling }()
	for _, session := range sessions {
		if session != "" {
			t.config.Shelf.Drop(session)
		}
	}
}
