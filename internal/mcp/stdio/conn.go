// Package stdio is the MCP connection over a byte stream. Unlike the SDK's own it survives bad input, keeps arrival
// order, answers calls in flight at the end of input, and says which replies were written.
package stdio

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/mcp/ticket"
)

// maxInFlight is where we stop reading from a client that has stopped reading from us.
const maxInFlight = 12_000

// A Conn is an mcp.Connection, and the mcp.Transport of that one connection.
type Conn struct {
	lines   *rpcline.Reader
	backlog []jsonrpc.Message // the rest of a batch; only Read touches it

	ctx      context.Context // ends when the connection is lost
	drop     context.CancelCauseFunc
	gone     error
	inputEnd chan struct{}
	slots    chan struct{} // one for each request in flight

	unsettled sync.WaitGroup // tickets

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	inFlight map[jsonrpc.ID]*request
	tickets  map[*mcp.RequestExtra]*ticket.Ticket
	issuer   ticket.Issuer
	revision string        // as negotiated by initialize
	answered chan struct{} // closed when the next request is answered, if anyone waits for that
}

// A request is one that has been read and not answered.
type request struct {
	wireID    json.RawMessage
	method    string
	batch     *batch
	extra     *mcp.RequestExtra
	ticket    *ticket.Ticket
	cancelled bool
}

// New makes a connection. When it is lost, tickets' contexts end with gone as their cause.
func New(in io.Reader, out io.Writer, gone error) *Conn {
	c := &Conn{
		lines: rpcline.NewReader(in), out: out, gone: gone, inputEnd: make(chan struct{}), slots: make(chan struct{}, maxInFlight),
		inFlight: map[jsonrpc.ID]*request{}, tickets: map[*mcp.RequestExtra]*ticket.Ticket{},
	}
	c.ctx, c.drop = context.WithCancelCause(context.Background())
	return c
}

func (c *Conn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *Conn) SessionID() string                               { return "" }

// Close declares the connection lost. It leaves the streams to their owner.
func (c *Conn) Close() error {
	c.drop(c.gone)
	return nil
}

// Lost is closed after Close or a failed write.
func (c *Conn) Lost() <-chan struct{} { return c.ctx.Done() }

// InputEnded is closed when the client has nothing more to say. Replies can still be written until Close.
func (c *Conn) InputEnded() <-chan struct{} { return c.inputEnd }

// Ticket returns the ticket of a tool call or a resource read, given its Extra.
func (c *Conn) Ticket(extra *mcp.RequestExtra) *ticket.Ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tickets[extra]
}

// Drain waits until every request is answered, the connection is lost, or ctx ends.
func (c *Conn) Drain(ctx context.Context) {
	for answered := c.nextAnswer(); answered != nil; answered = c.nextAnswer() {
		select {
		case <-answered:
		case <-c.Lost():
			return
		case <-ctx.Done():
			return
		}
	}
}

// nextAnswer is nil if no answer is due. A subscription never has one.
func (c *Conn) nextAnswer() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	subscriptions := 0
	for _, r := range c.inFlight {
		if r.method == rpcline.MethodListen {
			subscriptions++
		}
	}
	if len(c.slots) <= subscriptions {
		return nil
	}
	if c.answered == nil {
		c.answered = make(chan struct{})
	}
	return c.answered
}
