package audit

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"amkernel/internal/system/files"
)

// Log is the audit log of one data directory.
type Log struct {
	dir string

	mu  sync.Mutex
	key ed25519.PrivateKey // loaded by the first Append
}

// New touches no disk.
func New(dataDir string) *Log { return &Log{dir: filepath.Join(dataDir, "audit")} }

// Path is the log's file.
func (l *Log) Path() string { return filepath.Join(l.dir, "log.jsonl") }

// Append adds a record, which then survives the death of this process.
func (l *Log) Append(record Record) error { return l.append(record, false) }

// AppendSynced is Append for a record that must also survive a power cut, along with all before it.
func (l *Log) AppendSynced(record Record) error { return l.append(record, true) }

func (l *Log) append(record Record, synced bool) error {
	err := l.locked(func(file *os.File) error {
		if err := l.extend(file, record); err != nil || !synced {
			return err
		}
		return file.Sync()
	})
	if err != nil {
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	return nil
}

// locked opens the log anew each time, so that a log that was moved away is not written to.
func (l *Log) locked(use func(*os.File) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	unlock, err := files.Lock(filepath.Join(l.dir, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	file, err := os.OpenFile(l.Path(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}

func (l *Log) extend(file *os.File, record Record) error {
	end, err := readEnd(file)
	if err != nil {
		return err
	}
	if l.key == nil {
		if l.key, err = l.signingKey(end.line); err != nil {
			return err
		}
	}
	records := []Record{record}
	if len(end.torn) > 0 {
		reason := fmt.Sprintf("removed a torn last line of %d bytes with SHA-256 %s", len(end.torn), Sum(end.torn))
		records = []Record{{Kind: Recovery, Reason: reason}, record}
	}
	var lines []byte
	if end.unterminated {
		lines = []byte("\n")
	}
	for _, record := range records {
		record.Version, record.Time = formatVersion, time.Now().UTC()
		record.Seq, record.Prev = end.last.Seq+1, end.last.Hash
		line, err := record.seal(l.key)
		if err != nil {
			return err
		}
		lines = append(lines, line...)
		end.last = record
	}
	if len(end.torn) > 0 {
		if err := file.Truncate(end.offset); err != nil {
			return err
		}
	}
	_, err = file.WriteAt(lines, end.offset)
	return err
}

// logEnd is where the next record goes.
type logEnd struct {
	offset       int64
	line         []byte // the last whole record, nil in an empty log
	last         Record
	unterminated bool   // that record lacks only its newline
	torn         []byte // what a crash left of a record after it
}

func readEnd(file *os.File) (end logEnd, err error) {
	lines, err := newBackwardReader(file)
	if err != nil {
		return end, err
	}
	end.offset = lines.offset
	rest, err := lines.previous()
	if err != nil {
		return end, err
	}
	if end.last, err = parse(rest); err == nil {
		end.line, end.unterminated = rest, true
		return end, nil
	}
	end.torn = rest
	end.offset -= int64(len(rest))
	if lines.done {
		return end, nil
	}
	if end.line, err = lines.previous(); err == nil {
		end.last, err = parse(end.line)
	}
	if err != nil {
		return end, fmt.Errorf("the last line of %s is damaged (%w); move the file away to start a new log", file.Name(), err)
	}
	return end, nil
}
