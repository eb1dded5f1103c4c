package streamable

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/mcp/ticket"
	"amkernel/internal/run/scheduler"
)

// ticketHeader carries a request's ticket through the SDK, which hands a handler the headers and nothing else of ours.
const ticketHeader = "Amkernel-Ticket"

// An exchange is one message on its way through the SDK, and the ResponseWriter that the SDK answers it on.
type exchange struct {
	posted
	client *client
	out    *eventStream
	ticket *ticket.Ticket // if its method needs one
	header http.Header
	status int
	done   bool // accept has done all that the message asks for
}

// accept does what has to happen in the order of arrival.
func (c *client) accept(out *eventStream, message posted) *exchange {
	x := &exchange{posted: message, client: c, out: out, header: http.Header{}, status: http.StatusOK}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case message.IsRequest() && ticket.Needed(message.Method):
		x.ticket = c.issuer.Issue(c.ctx, message.Method)
		if key := rpcline.Key(message.ID); !c.stateless && c.inFlight[key] == nil {
			c.inFlight[key] = x.ticket
		}
	case message.IsNotification() && message.Method == rpcline.MethodCancelled:
		if cancelled := c.inFlight[rpcline.Key(message.CancelledID())]; cancelled != nil {
			cancelled.Cancel(nil)
			x.done = true
		}
	}
	return x
}

func (x *exchange) serve(r *http.Request) {
	if x.done {
		return
	}
	c := x.client
	inner := r.Clone(r.Context())
	inner.Body = io.NopCloser(bytes.NewReader(x.raw))
	if x.ticket != nil {
		// The ticket ends the handler. The SDK must not return before that, or the ticket would be settled too early.
		inner = inner.WithContext(context.WithoutCancel(r.Context()))
		defer context.AfterFunc(r.Context(), x.connectionClosed)()
		number := strconv.FormatUint(c.lastTicket.Add(1), 10)
		inner.Header.Set(ticketHeader, number)
		c.tickets.Store(number, x.ticket)
		defer c.tickets.Delete(number)
		defer x.settle(false)
	}
	c.handler.ServeHTTP(x, inner)
}

func (e *endpoint) ticketOf(_ context.Context, request mcp.Request) *ticket.Ticket {
	stored, _ := e.tickets.Load(request.GetExtra().Header.Get(ticketHeader))
	return stored.(*ticket.Ticket)
}

// connectionClosed cancels the call where the revision says that this is how clients cancel.
func (x *exchange) connectionClosed() {
	if x.client.stateless {
		x.ticket.Cancel(nil)
	} else {
		x.ticket.Cancel(scheduler.ErrCallerGone)
	}
}

func (x *exchange) settle(written bool) {
	x.forget()
	x.ticket.Settle(written)
}

// forget frees the request's id.
func (x *exchange) forget() {
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	if key := rpcline.Key(x.ID); x.client.inFlight[key] == x.ticket {
		delete(x.client.inFlight, key)
	}
}

func (x *exchange) Header() http.Header    { return x.header }
func (x *exchange) WriteHeader(status int) { x.status = status }

// Write gets a whole event or a whole refusal from the SDK.
func (x *exchange) Write(data []byte) (int, error) {
	if x.status != http.StatusOK {
		return len(data), x.refuse(data)
	}
	_, payload, _ := bytes.Cut(data, []byte("data: "))
	message, fault := rpcline.Parse(payload)
	isReply := fault == nil && message.IsResponse()
	if isReply && x.Method == rpcline.MethodInitialize && !x.client.stateless {
		x.openSession(message.Error == nil)
	}
	if !isReply {
		err := x.out.send(data)
		if len(payload) == 0 {
			err = nil // after a failed keep-alive the SDK would return while the handler still runs
		}
		return len(data), err
	}
	if x.ticket == nil {
		return len(data), x.out.reply(payload)
	}
	x.forget()
	if cause := context.Cause(x.ticket.Context()); cause != nil && !errors.Is(cause, scheduler.ErrCallerGone) {
		return len(data), x.out.send(nil) // a cancelled call gets no reply
	}
	err := x.out.reply(x.ticket.Reply(payload))
	x.settle(err == nil && message.Error == nil)
	return len(data), err
}

func (x *exchange) openSession(accepted bool) {
	if !accepted {
		x.client.end()
		return
	}
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	x.client.key = x.header.Get(sessionHeader)
	x.out.w.Header().Set(sessionHeader, x.client.key)
}

// refuse passes on the SDK's refusal, as an event where a status cannot be sent or would not be understood.
func (x *exchange) refuse(body []byte) error {
	// In a session the SDK refuses an unknown method with a status, which clients take for a broken transport.
	unknownMethod := !x.client.stateless && x.IsRequest() && strings.HasPrefix(string(body), "JSON RPC not handled")
	if !unknownMethod && x.out.refuse(x.status, x.header, body) || !x.IsRequest() {
		return nil
	}
	if unknownMethod {
		body = rpcline.ErrorLine(x.ID, jsonrpc.CodeMethodNotFound, "method not found")
	} else if !json.Valid(body) {
		body = rpcline.Invalid(x.ID, strings.TrimSpace(string(body))).Line()
	}
	return x.out.reply(body)
}
