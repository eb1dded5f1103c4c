package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"amkernel/internal/mcp/rpcline"
)

// A request is one of the client's, or a private one of the proxy's, that has not been answered.
type request struct {
	id      json.RawMessage
	method  string
	params  json.RawMessage // kept only where the answer is remembered
	private bool
	key     cacheKey // zero unless the answer can be cached
	fresh   bool     // sent to a child that had seen no tools/call
	listen  *listen
}

// clientPatience is how long a client may go on writing while it reads nothing of a full backlog.
const clientPatience = 30 * time.Second

func (p *proxy) readClient(in io.Reader) error {
	lines := rpcline.NewReader(in)
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, rpcline.ErrTooLong):
			p.toClient.push(rpcline.Invalid(nil, err.Error()).Line())
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading from the client: %w", err)
		case rpcline.IsBatch(line) && json.Valid(line):
			p.toClient.push(rpcline.Invalid(nil, "the proxy takes one message a line, not a batch").Line())
		default:
			if m, fault := rpcline.Parse(line); fault != nil {
				p.toClient.push(fault.Line())
			} else {
				p.update(func() { p.fromClient(m, line) })
				// The next read blocks this thread, so the outbox would have to wait for another to wake.
				runtime.Gosched()
			}
		}
		// The child is held back before this limit, so only the proxy's own answers can reach it.
		for progress := p.toClient.crowded(maxBacklog); progress != nil; progress = p.toClient.crowded(maxBacklog) {
			if !await(context.Background(), progress, clientPatience) {
				return errors.New("the client has stopped reading, with 32 MiB waiting for it")
			}
		}
	}
}

func (p *proxy) fromClient(m rpcline.Message, line []byte) {
	switch {
	case p.closing:
	case m.IsRequest():
		p.clientRequest(m, line)
	case m.IsNotification():
		p.clientNotification(m, line)
	default:
		p.clientResponse(m, line)
	}
}

func (p *proxy) clientRequest(m rpcline.Message, line []byte) {
	if code, reason := p.objection(m, line); code != 0 {
		p.refuse(m.ID, code, reason)
		return
	}
	if m.Method == rpcline.MethodPing {
		p.toClient.push(answer{Result: []byte("{}")}.line(m.ID))
		return
	}
	r := p.newRequest(m)
	if p.child == nil && p.answerAlone(r, line) {
		return
	}
	p.pending[rpcline.Key(r.id)] = r
	if r.method == rpcline.MethodInitialize {
		p.session.initialize = &r.params
	}
	if p.child == nil {
		p.start()
		if r.method != rpcline.MethodInitialize && (r.method != methodDiscover || p.session.initialize != nil) {
			p.replayHandshake(m)
		}
	}
	c := p.child
	// A client gives up on server/discover when an older server ignores it, so initialize does not wait for that.
	if r.method == rpcline.MethodInitialize || r.method == methodDiscover && c.opener == nil && !c.ready {
		p.open(r, line)
		return
	}
	p.send(message{line, r})
}

// objection returns the error with which a request is refused, if any.
func (p *proxy) objection(m rpcline.Message, line []byte) (code int, reason string) {
	switch {
	case p.pending[rpcline.Key(m.ID)] != nil:
		return rpcline.CodeInvalidRequest, "invalid request: a request with this id is still in flight"
	case m.Method == rpcline.MethodPing:
		return 0, ""
	case p.lost != "":
		return codeStateLost, fmt.Sprintf("server %s lost this session's state: %s. Reconnect to start afresh", p.Name, p.lost)
	case m.Method == rpcline.MethodInitialize && p.session.initialize != nil:
		return rpcline.CodeInvalidRequest, "invalid request: initialize was already sent"
	case !isHandshake(m.Method) && !p.session.greeted() && field(m.Params, "_meta", metaVersion) == nil:
		return codeNoHandshake, "send initialize first"
	case len(p.pending) >= maxPending:
		return codeChildFailed, fmt.Sprintf("server %s has %d requests in flight; this one was not sent", p.Name, maxPending)
	case !p.hasRoom(line):
		return codeChildFailed, fmt.Sprintf("server %s is not reading and its backlog of 32 MiB is full; this request was not sent", p.Name)
	}
	return 0, ""
}

func (p *proxy) refuse(id json.RawMessage, code int, reason string) {
	p.toClient.push(rpcline.ErrorLine(id, code, reason))
}

// answerAlone deals with a request while the child is down, if that takes no child.
func (p *proxy) answerAlone(r *request, line []byte) bool {
	if r.method == methodSetLevel {
		p.keepLevel(r)
		return true
	}
	if r.key == (cacheKey{}) {
		return false
	}
	cached, hit := p.cache.fresh(r.key)
	switch {
	case !hit:
		return false
	case r.method == rpcline.MethodListen:
		p.holdListen(r, line, cached)
	default:
		p.session.learn(r, cached)
		p.toClient.push(cached.line(r.id))
	}
	return true
}

func (p *proxy) keepLevel(r *request) {
	levels := []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
	if !slices.Contains(levels, textField(r.params, "level")) {
		p.refuse(r.id, rpcline.CodeInvalidParams, fmt.Sprintf(`"level" must be one of %q`, levels))
		return
	}
	done := answer{Result: []byte("{}")}
	p.session.learn(r, done)
	p.toClient.push(done.line(r.id))
}

func (p *proxy) clientNotification(m rpcline.Message, line []byte) {
	switch m.Method {
	case rpcline.MethodInitialized:
		if p.session.initialize != nil && p.session.initialized == nil {
			p.session.initialized = line
			if p.child == nil || p.child.opener != nil {
				return // it follows the handshake, whenever that is answered
			}
		}
	case rpcline.MethodCancelled:
		// The child owes no answer now, so the request must not keep it awake.
		key := rpcline.Key(m.CancelledID())
		if r := p.pending[key]; r != nil && r.method != rpcline.MethodInitialize {
			p.settle(r)
		}
		if p.child == nil {
			return
		}
	}
	if p.lost == "" && p.makeRoom(line) {
		p.send(message{line: line})
	}
}

func (p *proxy) clientResponse(m rpcline.Message, line []byte) {
	c := p.child
	key := rpcline.Key(m.ID)
	// An answer to a child that has since ended, or that withdrew its question, has no one to go to.
	if c == nil || c.asked[key] == nil || !p.makeRoom(line) {
		return
	}
	delete(c.asked, key)
	p.deliver(message{line: line}) // past the queue: the handshake may be waiting for it
}

func (p *proxy) hasRoom(line []byte) bool {
	backlog := p.queue.size
	if p.child != nil {
		backlog += p.child.outbox.size()
	}
	return backlog+len(line) <= maxBacklog
}

// makeRoom is for messages that cannot be refused. Dropping one unseen would be worse than ending the child.
func (p *proxy) makeRoom(line []byte) bool {
	if p.hasRoom(line) {
		return true
	}
	p.fault("its backlog of 32 MiB overflowed")
	return false
}

// settle takes one of the client's requests out of flight.
func (p *proxy) settle(r *request) {
	delete(p.pending, rpcline.Key(r.id))
	if r.listen != nil {
		p.session.listens = slices.DeleteFunc(p.session.listens, func(open *request) bool { return open == r })
	}
}
