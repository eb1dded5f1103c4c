package audit

import (
	"bufio"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
)

// Fault is the first record at which a log stops being trustworthy.
type Fault struct {
	Seq     int64
	Problem string // changed, missing or reordered
	Detail  string
}

func (f *Fault) Error() string { return fmt.Sprintf("record %d is %s: %s", f.Seq, f.Problem, f.Detail) }

// Summary describes a log that verified.
type Summary struct {
	Records int64
	Head    string // the hash of the last record
	HeadSeq int64  // the record that has the expected head, if one was given
	Torn    bool   // a crash left part of a further record
}

func (s Summary) String() string {
	text := fmt.Sprintf("ok: %d records\n", s.Records)
	if s.Records > 0 {
		text += "head: " + s.Head + "\n"
	}
	if s.HeadSeq > 0 {
		text += fmt.Sprintf("the expected head is record %d\n", s.HeadSeq)
	}
	if s.Torn {
		text += "a torn last line was ignored; the next record replaces it\n"
	}
	return text
}

// Verify checks every hash, signature and link, and returns a *Fault for the first that fails.
// A chain cannot show that its end was cut off, so head may give a hash noted earlier, which must still be in it.
func Verify(log io.Reader, key ed25519.PublicKey, head string) (Summary, error) {
	var summary Summary
	lines := newForwardReader(log)
	for lines.Scan() {
		want := summary.Records + 1
		record, err := authenticate(lines.Bytes(), key)
		switch {
		case err != nil:
			return summary, &Fault{want, "changed", err.Error()}
		case record.Seq != want:
			return summary, misplaced(lines, want, record.Seq)
		case record.Prev != summary.Head:
			return summary, &Fault{want, "changed", "it and the record before it belong to different logs"}
		}
		summary.Records, summary.Head = want, record.Hash
		if record.Hash == head {
			summary.HeadSeq = want
		}
	}
	summary.Torn = lines.torn
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return summary, &Fault{summary.Records + 1, "changed", errLongLine.Error()}
	case err != nil:
		return summary, err
	case head != "" && summary.HeadSeq == 0:
		return summary, &Fault{summary.Records + 1, "missing", "the log ends without reaching the expected head"}
	}
	return summary, nil
}

// misplaced tells a record that was moved from one that was removed.
func misplaced(rest *forwardReader, want, found int64) *Fault {
	if found < want {
		return &Fault{found, "reordered", fmt.Sprintf("it appears again on line %d", want)}
	}
	for line := want + 1; rest.Scan(); line++ {
		if record, err := parse(rest.Bytes()); err == nil && record.Seq == want {
			return &Fault{want, "reordered", fmt.Sprintf("it is on line %d, and record %d is in its place", line, found)}
		}
	}
	return &Fault{want, "missing", fmt.Sprintf("line %d holds record %d", want, found)}
}
