package proxy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"amkernel/internal/mcp/rpcline"
)

// A child is one run of the server. Events from one that is no longer proxy.child are ignored.
type child struct {
	outbox    *outbox
	dismissed chan struct{} // closed when it stops being proxy.child
	heldBack  atomic.Bool   // its reader is waiting for the client
	started   time.Time
	strays    int // lines that were dropped; only its reader counts them

	// The rest is guarded by the proxy's lock.
	opener     *request                   // the handshake that has not been answered yet
	passedOver *request                   // a server/discover that initialize did not wait for
	clock      *time.Timer                // limits the handshake, and then the private requests
	private    map[string]*request        // the proxy's unanswered requests
	asked      map[string]json.RawMessage // the ids of its own unanswered requests
	cleared    map[string]bool            // kinds of list with nothing in the cache
	announced  map[string]bool            // kinds of list for which the client has had list_changed
	ready      bool                       // it has answered a handshake
	called     bool                       // it has been sent a tools/call
	overdue    bool                       // private requests no longer count as in flight
	paused     bool
	resuming   bool
	sleepless  bool // pausing failed, so it is not tried again
}

func (c *child) state() State {
	switch {
	case c.paused:
		return Paused
	case !c.ready:
		return Starting
	}
	return Running
}

func (c *child) stopClock() {
	if c.clock != nil {
		c.clock.Stop()
	}
}

func (p *proxy) start() {
	c := &child{
		outbox:    newOutbox(),
		dismissed: make(chan struct{}),
		started:   time.Now(),
		private:   map[string]*request{},
		asked:     map[string]json.RawMessage{},
		cleared:   map[string]bool{},
		announced: map[string]bool{},
	}
	previous, gone := p.gone, make(chan struct{})
	p.child, p.gone = c, gone
	go func() {
		defer close(gone)
		if previous != nil {
			<-previous // it may hold a port or a lock that this one needs
		}
		p.supervise(c)
	}()
}

// retire takes the child out of service; supervise then ends its tree.
func (p *proxy) retire() {
	c := p.child
	p.child = nil
	c.stopClock()
	for _, key := range slices.Sorted(maps.Keys(c.asked)) {
		p.toClient.push(rpcline.Cancellation(c.asked[key], "the server has ended").Line())
	}
	close(c.dismissed)
}

// fault ends the child and fails whatever depended on it.
func (p *proxy) fault(reason string) {
	p.logf("the server failed: %s", reason)
	if c := p.child; c != nil {
		switch heldState := p.Profile == Session && c.called || p.session.subscribed(); {
		case heldState && p.OnLoss != nil:
			p.OnLoss(reason)
		case heldState:
			p.lost = reason
		}
		p.retire()
	}
	p.failPending(reason)
}

// failPending answers the client's requests, except those that a later child can take up.
func (p *proxy) failPending(reason string) {
	for _, key := range slices.Sorted(maps.Keys(p.pending)) {
		r := p.pending[key]
		if r.standing() && p.lost == "" && !p.closing {
			continue
		}
		if r.method == rpcline.MethodInitialize {
			p.session.initialize, p.session.initialized = nil, nil
		}
		text := fmt.Sprintf("server %s did not answer: %s", p.Name, reason)
		if !isHandshake(r.method) {
			text += ". The request may or may not have had its effect, and is not retried"
		}
		p.settle(r)
		p.refuse(r.id, codeChildFailed, text)
	}
	p.takeQueue()
}
