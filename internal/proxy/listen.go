package proxy

import (
	"encoding/json"
	"slices"

	"amkernel/internal/mcp/rpcline"
)

// A listen is the state of a subscriptions/listen request. Clients of revision
// 2026-07-28 open one for list changes as they connect. So that this does not
// start the child, it is acknowledged from the cache, and sent to each child that starts.
type listen struct {
	wanted       json.RawMessage // its "notifications"
	resources    bool            // it watches resources, which a child that is down cannot do
	line         []byte          // the request, once it is among the session's listens
	acknowledged bool            // the client has had the acknowledgement, which must come first and once
	owed         []string        // kinds of list to announce after that
}

func newListen(params json.RawMessage) *listen {
	wanted := field(params, "notifications")
	uris, _ := decode(field(wanted, "resourceSubscriptions")).([]any)
	return &listen{wanted: wanted, resources: len(uris) > 0}
}

// standing reports whether r outlasts any one child: it only listens for list changes, which the proxy finds at each start.
func (r *request) standing() bool {
	return r.listen != nil && r.listen.acknowledged && !r.listen.resources
}

// inFlight counts the client's requests that need the child.
func (p *proxy) inFlight() int {
	count := len(p.pending)
	for _, r := range p.session.listens {
		if r.standing() {
			count--
		}
	}
	return count
}

func (p *proxy) holdListen(r *request, line []byte, granted answer) {
	r.listen.line, r.listen.acknowledged = line, true
	p.pending[rpcline.Key(r.id)] = r
	p.session.listens = append(p.session.listens, r)
	p.notifyListen(r, noteAcknowledged, map[string]any{"notifications": granted.Result})
}

// acknowledge takes the child's acknowledgement.
func (p *proxy) acknowledge(m rpcline.Message, line []byte) {
	r := p.pending[rpcline.Key(field(m.Params, "_meta", metaSubscription))]
	if r == nil || r.listen == nil {
		p.toClient.push(line)
		return
	}
	if granted := field(m.Params, "notifications"); granted != nil {
		p.remember(r, answer{Result: granted})
	}
	if !r.listen.acknowledged {
		r.listen.acknowledged = true
		p.toClient.push(line)
		p.payListen(r)
	}
}

func (p *proxy) payListen(r *request) {
	if !r.listen.acknowledged {
		return
	}
	for _, kind := range r.listen.owed {
		if string(field(r.listen.wanted, kind+"ListChanged")) == "true" {
			p.notifyListen(r, listChanged(kind), map[string]any{})
		}
	}
	r.listen.owed = nil
}

func (p *proxy) notifyListen(r *request, method string, params map[string]any) {
	params["_meta"] = map[string]any{metaSubscription: r.id}
	p.toClient.push(rpcline.Message{Method: method, Params: encode(params)}.Line())
}

// subscribed reports whether the child holds a subscription to a resource.
func (s *session) subscribed() bool {
	return len(s.subscriptions) > 0 || slices.ContainsFunc(s.listens, func(r *request) bool { return r.listen.resources })
}
