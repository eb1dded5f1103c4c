package scheduler

import (
	"sync"

	result "amkernel/internal/output/reply"
)

// A Reply is a result on its way to the caller. What it holds counts as delivered only once it is settled as written.
type Reply struct {
	result.Delivery
	Settle func(written bool)
}

// reply takes, under the lock, what else the agent is owed.
func (w *Waiter) reply(outcome *result.Outcome) *Reply {
	l := w.lane
	box, mail, previewBytes := l.inbox(w.call.Agent), l.agent(w.call.Agent), l.config.Kernel.PreviewBytes
	results, remarks := box.take(previewBytes)
	messages, notices, waiting := mail.take(previewBytes)
	reply := &Reply{Delivery: result.Delivery{Outcome: outcome, Messages: messages, Remarks: append(append(remarks, notices...), waiting...)}}
	for _, earlier := range results {
		reply.Earlier = append(reply.Earlier, earlier.Outcome)
	}
	var once sync.Once
	reply.Settle = func(written bool) {
		once.Do(func() {
			defer close(w.settled)
			all := results
			if w.job != nil {
				all = append(all, owed{outcome, !w.owns && outcome.Status != result.Running})
			}
			if written {
				for _, delivered := range all {
					delivered.Release()
				}
				return
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			box.insert(0, all...)
			mail.putBack(messages, notices)
		})
	}
	return reply
}
