package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/rpcline"
)

const (
	batchRevision = "2025-03-26"
	maxBatch      = 1000
)

// Read returns the next message for the SDK, having itself answered whatever is malformed. It reports the end of
// input only after Close and once every ticket is settled, because the SDK drops all replies from then on.
func (c *Conn) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.backlog) == 0 {
		// Let the last message's handler have this thread. Behind a blocking read it would wait to be stolen by another.
		runtime.Gosched()
		line, err := c.lines.Next()
		switch {
		case errors.Is(err, rpcline.ErrTooLong):
			c.refuse(invalid(nil, err.Error()), nil)
		case err != nil || c.ctx.Err() != nil:
			close(c.inputEnd)
			<-c.Lost()
			c.unsettled.Wait()
			return nil, io.EOF
		case rpcline.IsBatch(line):
			c.acceptBatch(line)
		default:
			c.accept(line, nil)
		}
	}
	message := c.backlog[0]
	c.backlog[0], c.backlog = nil, c.backlog[1:]
	return message, nil
}

func (c *Conn) acceptBatch(line []byte) {
	members, fault := rpcline.SplitBatch(line)
	c.mu.Lock()
	revision := c.revision
	c.mu.Unlock()
	if fault == nil && (revision != batchRevision || len(members) > maxBatch) {
		fault = invalid(nil, "batches need protocol revision "+batchRevision+", and hold at most 1000 messages")
	}
	if fault != nil {
		c.refuse(fault, nil)
		return
	}
	b := &batch{open: 1}
	for _, member := range members {
		c.accept(member, b)
	}
	c.answer(b, nil, nil)
}

func (c *Conn) accept(line []byte, b *batch) {
	m, fault := rpcline.Parse(line)
	switch {
	case fault != nil:
		c.refuse(fault, b)
	case m.IsRequest():
		c.acceptRequest(m, b)
	case m.IsResponse():
		if response, err := jsonrpc.DecodeMessage(line); err == nil {
			c.backlog = append(c.backlog, response)
		}
	case m.Method == "notifications/cancelled":
		c.acceptCancel(m)
	default:
		c.backlog = append(c.backlog, &jsonrpc.Request{Method: m.Method, Params: m.Params})
	}
}

func (c *Conn) acceptRequest(m rpcline.Message, b *batch) {
	select {
	case c.slots <- struct{}{}:
	case <-c.Lost():
		return
	}
	id := sdkID(m.ID)
	c.mu.Lock()
	if c.inFlight[id] != nil {
		c.mu.Unlock()
		c.freeSlot()
		c.refuse(invalid(m.ID, "a request with this id is still in flight"), b)
		return
	}
	defer c.mu.Unlock()
	r := &request{wireID: m.ID, method: m.Method, batch: b}
	c.inFlight[id] = r
	b.expect()
	message := &jsonrpc.Request{ID: id, Method: m.Method, Params: m.Params}
	if m.Method == "tools/call" || m.Method == "resources/read" {
		c.unsettled.Add(1)
		r.extra = &mcp.RequestExtra{}
		r.ticket = &Ticket{arrived: time.Now(), previous: c.lastTurn[m.Method], released: make(chan struct{})}
		r.ticket.ctx, r.ticket.cancel = context.WithCancelCause(c.ctx)
		c.lastTurn[m.Method], c.tickets[r.extra], message.Extra = r.ticket.released, r.ticket, r.extra
	}
	c.backlog = append(c.backlog, message)
}

// acceptCancel acts before the next line is read. The SDK would act later, when a queued call might have begun.
func (c *Conn) acceptCancel(m rpcline.Message) {
	var params struct{ RequestID json.RawMessage }
	if json.Unmarshal(m.Params, &params) != nil || len(params.RequestID) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.inFlight[sdkID(params.RequestID)]
	if r == nil || r.method == "initialize" {
		return
	}
	if r.cancelled = true; r.ticket != nil {
		r.ticket.cancel(nil)
	} else {
		c.backlog = append(c.backlog, &jsonrpc.Request{Method: m.Method, Params: m.Params})
	}
}

// sdkID keeps apart the ids that the SDK, which takes numbers through float64, would confuse.
func sdkID(wireID json.RawMessage) jsonrpc.ID {
	key := rpcline.Key(wireID)
	var value any = "\x00" + key
	if number, err := strconv.ParseInt(key, 10, 53); err == nil {
		value = float64(number)
	} else if key[0] == '"' && (len(key) == 1 || key[1] != 0) {
		value = key[1:]
	}
	id, _ := jsonrpc.MakeID(value)
	return id
}

func invalid(id json.RawMessage, reason string) *rpcline.Fault {
	return &rpcline.Fault{ID: id, Code: rpcline.CodeInvalidRequest, Message: "invalid request: " + reason}
}
