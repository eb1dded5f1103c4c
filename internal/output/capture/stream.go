// Package capture drains a process's output and turns it into bounded previews.
package capture

import (
	"bytes"
	"io"
)

// rawFactor times keep is how much raw output a Stream holds before it spills.
// Colour and redrawn lines make raw output larger than its preview.
const rawFactor = 4

// A Stream receives one output stream of one cell. Its memory is bounded
// however much is written. It is not safe for concurrent use.
type Stream struct {
	terminal terminal
	bytes    int64
	newlines int64
	midLine  bool

	openSpill func() (io.Writer, error)
	spill     io.Writer
	spillErr  error
	unspilled []byte
}

// NewStream returns a Stream that can give previews of up to keep bytes.
// It calls spill at most once, when the raw output outgrows memory or Spill
// is called. With a nil spill, raw output is not kept.
func NewStream(keep int, spill func() (io.Writer, error)) *Stream {
	return &Stream{terminal: terminal{screen: screen{keep: keep}}, openSpill: spill}
}

// Write adds raw output. It does not retain data.
func (s *Stream) Write(data []byte) {
	if len(data) == 0 {
		return
	}
	s.bytes += int64(len(data))
	s.newlines += countNewlines(data)
	s.midLine = data[len(data)-1] != '\n'
	s.terminal.write(data)

	switch {
	case s.openSpill == nil || s.spillErr != nil:
	case len(s.unspilled)+len(data) <= rawFactor*s.terminal.keep:
		s.unspilled = append(s.unspilled, data...)
	case s.Spill() == nil:
		_, s.spillErr = s.spill.Write(data)
	}
}

// Bytes counts the raw output.
func (s *Stream) Bytes() int64 { return s.bytes }

// Lines counts the raw output's lines, a last one without a newline included.
func (s *Stream) Lines() int64 {
	if s.midLine {
		return s.newlines + 1
	}
	return s.newlines
}

// Position is the length of the output as a terminal would leave it.
func (s *Stream) Position() int64 {
	return int64(len(s.terminal.head)+len(s.terminal.text)) + s.terminal.lostBytes
}

// Need is the Size of the uncut preview, or some number above keep.
func (s *Stream) Need() int {
	if s.terminal.lostBytes > 0 {
		return s.terminal.keep + 1
	}
	return shownSize(s.terminal.whole())
}

// Preview gives the output as a terminal would leave it, within a Size of budget.
func (s *Stream) Preview(budget int) Preview {
	t := &s.terminal
	budget = min(budget, t.keep)
	if t.lostBytes == 0 {
		return previewOf(t.whole(), budget)
	}
	return joinEnds(t.head, t.text, budget,
		int64(len(t.head)+len(t.text))+t.lostBytes,
		countNewlines(t.head)+countNewlines(t.text)+t.lostLines)
}

// Spill makes sure that every raw byte so far is in the spill writer.
// After an error it does nothing but return that error.
func (s *Stream) Spill() error {
	if s.openSpill == nil || s.spillErr != nil {
		return s.spillErr
	}
	if s.spill == nil {
		s.spill, s.spillErr = s.openSpill()
	}
	if s.spillErr == nil && len(s.unspilled) > 0 {
		_, s.spillErr = s.spill.Write(s.unspilled)
	}
	s.unspilled = s.unspilled[:0]
	return s.spillErr
}

func countNewlines(data []byte) int64 { return int64(bytes.Count(data, []byte{'\n'})) }
