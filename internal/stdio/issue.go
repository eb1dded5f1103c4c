package stdio

import (
	"context"
	"time"
)

// An Issuer gives tickets to the requests of a transport other than Conn. It is not safe for concurrent use.
type Issuer struct {
	lastTurn map[string]chan struct{}
}

// An IssuedTicket is a ticket as its transport holds it.
type IssuedTicket struct{ *Ticket }

// Issue returns the ticket of a request that has just arrived. It must be settled once its handler has returned.
func (i *Issuer) Issue(ctx context.Context, method string) *IssuedTicket {
	if i.lastTurn == nil {
		i.lastTurn = map[string]chan struct{}{}
	}
	t := &Ticket{arrived: time.Now(), previous: i.lastTurn[method], released: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	i.lastTurn[method] = t.released
	return &IssuedTicket{t}
}

// Cancel ends the ticket's context; a nil cause is the client's own cancelling.
func (t IssuedTicket) Cancel(cause error) { t.cancel(cause) }

// Settle says whether the reply was written. Only the first call counts.
func (t IssuedTicket) Settle(written bool) { t.settle(written) }
