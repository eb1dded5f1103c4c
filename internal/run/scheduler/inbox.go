package scheduler

import (
	"fmt"
	"slices"

	result "amkernel/internal/output/reply"
)

const (
	maxUndelivered = 64

	// bytesPerEarlier is the share of the preview that makes an earlier result worth reading.
	bytesPerEarlier = 3000
)

// An inbox holds what one kernel still owes one agent.
type inbox struct {
	owed      []owed // oldest first
	dropped   int
	lastReply <-chan struct{} // closed once the latest finished call is settled
}

type owed struct {
	*result.Outcome
	collectable bool // its call answered `running`, so an empty cell asks for it
}

func (l *lane) inbox(agent string) *inbox {
	if l.inboxes[agent] == nil {
		l.inboxes[agent] = &inbox{}
	}
	return l.inboxes[agent]
}

func (l *lane) undelivered() (count int) {
	for _, box := range l.inboxes {
		count += len(box.owed)
	}
	return count
}

func (b *inbox) keep(outcome *result.Outcome, collectable bool) {
	b.insert(len(b.owed), owed{outcome, collectable})
}

func (b *inbox) insert(at int, results ...owed) {
	b.owed = slices.Insert(b.owed, at, results...)
	for len(b.owed) > maxUndelivered {
		b.owed[0].Release()
		b.owed = slices.Delete(b.owed, 0, 1)
		b.dropped++
	}
}

// take removes as many results as one reply has room for.
func (b *inbox) take(previewBytes int) (taken []owed, remarks []string) {
	n := min(len(b.owed), max(previewBytes/bytesPerEarlier, 1))
	taken = slices.Clone(b.owed[:n])
	if b.owed = slices.Delete(b.owed, 0, n); len(b.owed) > 0 {
		remarks = append(remarks, fmt.Sprintf("%d more earlier results will come with the next calls.", len(b.owed)))
	}
	if b.dropped > 0 {
		remarks = append(remarks, fmt.Sprintf("%d older results were dropped unread: at most %d are kept.", b.dropped, maxUndelivered))
		b.dropped = 0
	}
	return taken, remarks
}

// collect points w at its agent's cell that answered `running`, and reports whether there is one.
func (l *lane) collect(w *Waiter) bool {
	agent := w.call.Agent
	if j := l.runningCell(); j != nil && j.answeredRunning && j.cell.Agent == agent && (j.waiter == nil || j.waiter.ctx.Err() != nil) {
		w.attach(j)
		return true
	}
	box := l.inbox(agent)
	for i, candidate := range slices.Backward(box.owed) {
		if candidate.collectable {
			box.owed = slices.Delete(box.owed, i, i+1)
			w.job = &job{outcome: candidate.Outcome, answeredRunning: true, waiter: w, done: make(chan struct{})}
			close(w.job.done)
			return true
		}
	}
	return false
}
