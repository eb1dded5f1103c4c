package reply

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"amkernel/internal/output/artifact"
	"amkernel/internal/output/capture"
)

// OutputLimit is how much a cell may write before it is interrupted.
const OutputLimit = 256 << 20

// An Outcome is what happened to a cell, before it is cut to size. It can be fitted more than once, since a
// reply that was never written comes again with less room.
type Outcome struct {
	Status         Status
	Value          *Value
	Error          *Error
	ExecutionCount int
	Duration       time.Duration
	Dead           bool
	Runtime        Runtime
	LimitExceeded  bool
	Notices        []string
	Checkpoint     *int
	Restored       *Restored
	*Output
}

// Value is a cell's last expression as Python reports it: JSON if that is present, else Repr.
type Value struct {
	TypeName  string          `json:"typeName"`
	JSON      json.RawMessage `json:"json"`
	Repr      string          `json:"repr"`
	Truncated bool            `json:"truncated"`
}

// Output is what a kernel wrote and displayed over one span of time.
type Output struct {
	Batch      *artifact.Batch
	Streams    [2]*Stream         // standard output and standard error
	Background [2]*capture.Stream // the same, from before the cell began
	Displays   []Display
	Troubles   []string // what could not be stored
}

// StreamNames are in the order of Output.Streams.
var StreamNames = [2]string{"stdout", "stderr"}

func NewOutput(store *artifact.Store, previewBytes int) *Output {
	o := &Output{Batch: store.NewBatch()}
	for i, name := range StreamNames {
		s := &Stream{}
		s.Stream = capture.NewStream(previewBytes, func() (_ io.Writer, err error) {
			s.spill, err = o.Batch.Create(name+".txt", "text/plain")
			return s.spill, err
		})
		o.Streams[i], o.Background[i] = s, capture.NewStream(previewBytes, nil)
	}
	return o
}

// Empty reports whether there is nothing to show.
func (o *Output) Empty() bool {
	return o.Streams[0].Bytes()+o.Streams[1].Bytes()+o.Background[0].Bytes()+o.Background[1].Bytes() == 0 && len(o.Displays)+len(o.Troubles) == 0
}

// Release lets the output's artifacts be evicted, and removes a spill that no preview needed.
func (o *Output) Release() {
	for _, s := range o.Streams {
		if s.spill != nil {
			s.spill.Abort()
		}
	}
	o.Batch.Release()
}

// A Stream is one of a cell's two output streams, which can be stored whole.
type Stream struct {
	*capture.Stream
	spill  *artifact.Writer
	stored *artifact.Ref
}

func (s *Stream) store() (*artifact.Ref, error) {
	if s.stored != nil {
		return s.stored, nil
	}
	if err := s.Spill(); err != nil || s.spill == nil {
		return nil, errors.Join(err)
	}
	ref, err := s.spill.Commit()
	if err == nil {
		s.stored = &ref
	}
	return s.stored, err
}
