package govern

import (
	"context"
	"sync"

	"amkernel/internal/govern/approval"
	"amkernel/internal/run/kernel"
)

// questions holds what each paused cell is waiting for, so that the call that waits for the cell can ask its client.
type questions struct {
	mu     sync.Mutex
	open   map[*kernel.Cell]*approval.Question
	posted chan struct{} // closed by the next post; nil while nobody waits
}

func (q *questions) post(cell *kernel.Cell, question *approval.Question) (withdraw func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[*kernel.Cell]*approval.Question{}
	}
	q.open[cell] = question
	if q.posted != nil {
		close(q.posted)
		q.posted = nil
	}
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.open, cell)
	}
}

func (q *questions) look(cell *kernel.Cell) (*approval.Question, <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.posted == nil {
		q.posted = make(chan struct{})
	}
	return q.open[cell], q.posted
}

// AwaitQuestion returns a cell's open question as soon as it has one, or nil once ctx ends.
func (g *Governor) AwaitQuestion(ctx context.Context, cell *kernel.Cell) *approval.Question {
	for {
		question, posted := g.questions.look(cell)
		if question != nil && !question.Ended() {
			return question
		}
		select {
		case <-posted:
		case <-ctx.Done():
			return nil
		}
	}
}
