package proxy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"amkernel/internal/mcp/rpcline"
)

// A message is a line for the child, with its request if it is one.
type message struct {
	line    []byte
	request *request
}

type queue struct {
	messages []message
	size     int
}

// send passes on a message of the client's, in order.
func (p *proxy) send(m message) {
	if p.child == nil || p.child.opener != nil {
		p.queue.messages = append(p.queue.messages, m)
		p.queue.size += len(m.line) + lineCost
		return
	}
	p.deliver(m)
}

func (p *proxy) deliver(m message) {
	c := p.child
	if r := m.request; r != nil {
		r.fresh = !c.called
		c.called = c.called || r.method == rpcline.MethodCall
		switch {
		case r.listen == nil || p.pending[rpcline.Key(r.id)] != r:
		case r.listen.line == nil:
			r.listen.line = m.line
			p.session.listens = append(p.session.listens, r)
		}
	}
	c.outbox.push(m.line)
	p.resume()
}

// open sends a handshake. The client's other messages wait for its answer.
func (p *proxy) open(r *request, line []byte) {
	c := p.child
	c.opener, c.passedOver = r, c.opener
	c.stopClock()
	c.clock = time.AfterFunc(p.StartupTimeout, func() {
		p.update(func() {
			if p.child == c && c.opener == r {
				p.fault(fmt.Sprintf("it did not answer %s within %v (%s)", r.method, p.StartupTimeout, p.StartupSetting))
			}
		})
	})
	p.deliver(message{line, r})
}

// replayHandshake greets a new child as the client greeted the proxy. From
// revision 2026-07-28 a client need not greet at all, and each request says
// who it is: then server/discover is sent in its name, to learn when the child is up.
func (p *proxy) replayHandshake(first rpcline.Message) {
	method, params := methodDiscover, json.RawMessage(nil)
	switch s := p.session; {
	case s.initialize != nil:
		method, params = rpcline.MethodInitialize, *s.initialize
	case s.discover != nil:
		params = *s.discover
	default:
		params = stable(encode(map[string]any{"_meta": field(first.Params, "_meta")}))
	}
	m := p.private(method, params)
	p.open(m.request, m.line)
}

// private makes a request whose answer is for the proxy.
func (p *proxy) private(method string, params json.RawMessage) message {
	m := rpcline.Message{ID: p.privateID(), Method: method, Params: params}
	r := p.newRequest(m)
	r.private = true
	p.child.private[rpcline.Key(r.id)] = r
	return message{m.Line(), r}
}

// opened runs when the handshake has been answered.
func (p *proxy) opened(r *request, a answer) {
	c := p.child
	c.opener = nil
	c.stopClock()
	if r.method == rpcline.MethodInitialize && a.Error != nil {
		if r.private {
			p.fault("it now refuses the initialize that it once accepted")
			return
		}
		for _, m := range p.takeQueue() {
			if waiting := m.request; waiting != nil && p.pending[rpcline.Key(waiting.id)] == waiting {
				p.settle(waiting)
				p.refuse(waiting.id, codeNoHandshake, "initialize failed, so this request was not sent")
			}
		}
	}
	if ignored := c.passedOver; ignored != nil && p.pending[rpcline.Key(ignored.id)] == ignored {
		p.settle(ignored) // it must not keep the child awake; a late answer still passes
	}
	first := !c.ready
	if first {
		c.ready = true
		p.history.Starts++
		p.history.StartedAt, p.history.StartMs = c.started, milliseconds(time.Since(c.started))
	}
	if r.method == rpcline.MethodInitialize && p.session.initialized != nil {
		p.deliver(message{line: p.session.initialized})
	}
	if first {
		p.catchUp()
	}
	for _, m := range p.takeQueue() {
		p.deliver(m)
	}
}

// catchUp tells a new child what the client has set, and asks it for the lists
// that the client holds. The queue does not wait for the answers.
func (p *proxy) catchUp() {
	s := p.session
	if s.level != nil {
		p.deliver(p.private(methodSetLevel, s.level))
	}
	for _, r := range s.listens {
		p.deliver(message{r.listen.line, r})
	}
	for _, key := range slices.Sorted(maps.Keys(s.lists)) {
		p.deliver(p.private(s.lists[key].method, s.lists[key].params))
	}
	// A child that never answers these must still become idle.
	if c := p.child; len(c.private) > 0 {
		c.clock = time.AfterFunc(p.StartupTimeout, func() { p.update(func() { c.overdue = true }) })
	}
}

func (p *proxy) takeQueue() []message {
	messages := p.queue.messages
	p.queue = queue{}
	return messages
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
