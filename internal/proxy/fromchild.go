package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"amkernel/internal/mcp/rpcline"
)

// ownRoom is the part of the client's backlog that is kept for the proxy's own
// answers, so that a flooding child cannot hold up the client's messages.
const ownRoom = 1 << 20

// readChild returns at the end of the child's output, or with rpcline.ErrTooLong.
func (p *proxy) readChild(c *child, output io.Reader) error {
	defer p.sumUpStrays(c)
	lines := rpcline.NewReader(&lineLimit{source: output})
	for {
		line, err := lines.Next()
		if errors.Is(err, rpcline.ErrTooLong) {
			return err
		} else if err != nil {
			return nil
		}
		p.holdBack(c, len(line))
		p.childLine(c, line)
	}
}

// holdBack waits for room in the client's backlog. The child then blocks on its pipe, as it would without a proxy.
func (p *proxy) holdBack(c *child, size int) {
	for {
		progress := p.toClient.crowded(maxBacklog - ownRoom - size)
		c.heldBack.Store(progress != nil)
		if progress == nil {
			return
		}
		select {
		case <-progress:
		case <-c.dismissed:
			c.heldBack.Store(false)
			return
		}
	}
}

func (p *proxy) childLine(c *child, line []byte) {
	if rpcline.IsBatch(line) {
		if members, fault := rpcline.SplitBatch(line); fault == nil && members[0][0] == '{' {
			for _, member := range members {
				p.childMessage(c, member)
			}
			return
		}
	}
	p.childMessage(c, line)
}

func (p *proxy) childMessage(c *child, line []byte) {
	m, fault := rpcline.Parse(line)
	if fault != nil {
		p.damagedLine(c, line)
		return
	}
	p.update(func() {
		switch {
		case p.child != c:
		case m.IsResponse():
			p.childResponse(m, line)
		case m.IsRequest():
			p.childRequest(m, line)
		default:
			p.childNotification(m, line)
		}
	})
}

func (p *proxy) childResponse(m rpcline.Message, line []byte) {
	if id := p.awaited(m.ID); id != nil && rpcline.Key(id) != rpcline.Key(m.ID) {
		m.ID = id
		line = m.Line()
	}
	c, key, a := p.child, rpcline.Key(m.ID), answerOf(m)
	if r := c.private[key]; r != nil {
		delete(c.private, key)
		p.remember(r, a)
		if listKind(r.method) != "" {
			p.refreshed(r, a)
		}
	} else if !bytes.HasPrefix(m.ID, []byte(`"`+p.privatePrefix)) {
		if r := p.pending[key]; r != nil {
			p.settle(r)
			p.session.learn(r, a)
			if r.listen == nil {
				p.remember(r, a) // first, so that a client that leaves on the answer leaves a warm cache
			}
		}
		p.toClient.push(line)
	}
	if r := c.opener; r != nil && rpcline.Key(r.id) == key {
		p.opened(r, a)
	}
}

func (p *proxy) childRequest(m rpcline.Message, line []byte) {
	c := p.child
	if len(c.asked) >= maxPending {
		p.fault(fmt.Sprintf("it sent more than %d requests at once", maxPending))
		return
	}
	c.asked[rpcline.Key(m.ID)] = m.ID
	p.toClient.push(line)
	p.resume() // it may have asked just as it was paused
}

func (p *proxy) childNotification(m rpcline.Message, line []byte) {
	c := p.child
	switch kind := changedKind(m.Method); {
	case kind != "":
		c.announced[kind] = true
		if !c.cleared[kind] {
			c.cleared[kind] = true
			p.cache.clear(kind)
		}
	case m.Method == rpcline.MethodCancelled:
		id := rpcline.Key(m.CancelledID())
		if r := p.pending[id]; c.asked[id] == nil && r != nil && r.listen != nil {
			p.settle(r) // a server may end a subscription this way
		}
		delete(c.asked, id)
	case m.Method == noteAcknowledged:
		p.acknowledge(m, line)
		return
	}
	p.toClient.push(line)
}

// lineLimit fails as soon as a line is too long. A Reader would wait for its end, which may never come.
type lineLimit struct {
	source io.Reader
	length int // since the last line end
}

func (l *lineLimit) Read(buffer []byte) (int, error) {
	if l.length > rpcline.MaxLine+len("\r") {
		return 0, rpcline.ErrTooLong
	}
	n, err := l.source.Read(buffer)
	if end := bytes.LastIndexByte(buffer[:n], '\n'); end >= 0 {
		l.length = n - end - 1
	} else {
		l.length += n
	}
	return n, err
}
