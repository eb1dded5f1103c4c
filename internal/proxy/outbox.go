package proxy

import (
	"bufio"
	"context"
	"io"
	"sync"
	"time"
)

// lineCost is charged on top of each line, so that the cap on a backlog also bounds a flood of tiny ones.
const lineCost = 32

// An outbox holds the lines for one peer, so that whoever has something to say never waits for it to read.
type outbox struct {
	ended chan struct{} // closed when the writer has stopped: finished, or the peer is gone
	wake  chan struct{}

	mu       sync.Mutex
	lines    [][]byte
	backlog  int           // includes the lines being written
	finished bool          // takes no more lines
	progress chan struct{} // if someone waits: closed when the backlog shrinks
}

func newOutbox() *outbox {
	return &outbox{ended: make(chan struct{}), wake: make(chan struct{}, 1)}
}

// push takes a line without its line end. The caller enforces the cap.
func (o *outbox) push(line []byte) {
	o.mu.Lock()
	if !o.finished {
		o.lines = append(o.lines, line)
		o.backlog += len(line) + lineCost
	}
	o.mu.Unlock()
	o.nudge()
}

// finish makes the writer stop once it has written what it has.
func (o *outbox) finish() {
	o.mu.Lock()
	o.finished = true
	o.mu.Unlock()
	o.nudge()
}

func (o *outbox) nudge() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog
}

func (o *outbox) writeTo(peer io.Writer) {
	defer close(o.ended)
	defer o.finish()
	buffer := bufio.NewWriter(peer)
	for range o.wake {
		o.mu.Lock()
		lines, finished := o.lines, o.finished
		o.lines = nil
		o.mu.Unlock()
		for i, line := range lines {
			_, _ = buffer.Write(line) // the buffer keeps its first error for the calls below
			err := buffer.WriteByte('\n')
			if i == len(lines)-1 {
				err = buffer.Flush()
			}
			if err != nil {
				return
			}
			lines[i] = nil
			o.written(len(line) + lineCost)
		}
		if finished {
			return
		}
	}
}

func (o *outbox) written(size int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.backlog -= size
	if o.progress != nil {
		close(o.progress)
		o.progress = nil
	}
}

// crowded returns nil if the backlog is within limit, and else a channel that is closed when it shrinks.
func (o *outbox) crowded(limit int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog <= limit || o.finished {
		return nil
	}
	if o.progress == nil {
		o.progress = make(chan struct{})
	}
	return o.progress
}

// flush finishes the outbox and waits for the writer: for patience, or only briefly once ctx is cancelled.
func (o *outbox) flush(ctx context.Context, patience time.Duration) {
	o.finish()
	if !await(ctx, o.ended, patience) && ctx.Err() != nil {
		await(context.Background(), o.ended, 20*time.Millisecond)
	}
}

// await reports whether done was closed within patience and before ctx was cancelled.
func await(ctx context.Context, done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return false
}
