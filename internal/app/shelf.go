package app

import (
	"errors"
	"os"
	"path/filepath"

	"amkernel/internal/history"
	"amkernel/internal/output/record"
	"amkernel/internal/run/checkpoint"
	"amkernel/internal/run/snapshot"
)

// A Shelf keeps each snapshot in the history's store, as a folder with the file and its pieces.
type Shelf struct{ store *history.Store }

const shelvedFile = "last.snapshot"

// Put implements checkpoint.Shelf, as do Get and Drop.
func (s Shelf) Put(session string, saved checkpoint.Saved, holder string, fill func(path string) error) error {
	writer := s.store.Writer(session)
	if writer == nil {
		return errors.New("its session is no longer in the history")
	}
	described := history.Saved{Record: saved.Record, Execution: saved.Execution, Variables: saved.Variables}
	for _, lost := range saved.Lost {
		described.Lost = append(described.Lost, history.Lost(lost))
	}
	return writer.Put(described, holder, func(dir string) error {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		return fill(filepath.Join(dir, shelvedFile))
	})
}

func (s Shelf) Get(ref string, place checkpoint.Place) (checkpoint.Stored, error) {
	return stored(s.store.Load(ref, history.Seeker(place)))
}

func stored(saved history.Saved, dir string, done func(), err error) (checkpoint.Stored, error) {
	step := checkpoint.Step{Record: saved.Record, Execution: saved.Execution}
	return checkpoint.Stored{Step: step, Path: filepath.Join(dir, shelvedFile), Done: done}, err
}

func (s Shelf) Drop(session string) {
	if found, err := s.store.Find(session); err == nil {
		_ = found.DropState()
	}
}

// Open implements host.Shelf, as do Release and TakeIn. A share has checked the terms itself.
func (s Shelf) Open(session string) (checkpoint.Stored, error) {
	found, err := s.store.Find(session)
	if err != nil {
		return checkpoint.Stored{}, err
	}
	return stored(found.UseState())
}

func (s Shelf) Release(session string) {
	if found, err := s.store.Find(session); err == nil {
		_ = found.Release()
	}
}

func (s Shelf) TakeIn(file string, place checkpoint.Place, holder string) (session string, err error) {
	place.Session = record.NewSession()
	s.store.Begin(history.Seeker(place))
	return place.Session, s.Put(place.Session, checkpoint.Saved{}, holder, func(path string) error { return snapshot.Copy(file, path) })
}

// DropHeld removes the variables that a holder has in a data directory.
func DropHeld(dataDir, holder string) (err error) {
	for _, session := range history.Open(history.Config{DataDir: dataDir}).Held(holder) {
		err = errors.Join(err, session.DropState())
	}
	return err
}
