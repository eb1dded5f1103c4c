package proxy

import (
	"encoding/json"

	"amkernel/internal/mcp/rpcline"
)

// maxLists bounds the distinct list requests, pages included, that a session caches and refreshes.
const maxLists = 256

// A session is what the client has set up and been told, which each new child must be brought in line with.
type session struct {
	initialize    *json.RawMessage // its params, from when it is received until it fails
	initialized   []byte           // the notification, as the client wrote it
	discover      *json.RawMessage // the params of a server/discover that succeeded
	level         json.RawMessage  // the params of the latest logging/setLevel
	subscriptions map[string]bool  // by resource URI
	listens       []*request       // open subscriptions/listen requests, oldest first
	lists         map[string]listing
}

// A listing is a list request and the answer that the client last got to it.
type listing struct {
	method  string
	params  json.RawMessage
	meaning string
}

func (s *session) greeted() bool { return s.initialize != nil || s.discover != nil }

// newRequest keeps what is needed to make use of the answer.
func (p *proxy) newRequest(m rpcline.Message) *request {
	r := &request{id: m.ID, method: m.Method}
	switch kind := listKind(m.Method); {
	case isHandshake(m.Method):
		r.params = m.Params
		r.key = cacheKey{"handshake", digest([]byte(m.Method), stable(m.Params))}
	case kind != "":
		r.params = stable(m.Params)
		key := p.session.key(kind, m.Method, r.params)
		if _, known := p.session.lists[key.request]; known || len(p.session.lists) < maxLists {
			r.key = key
		}
	case m.Method == rpcline.MethodListen:
		r.listen = newListen(m.Params)
		if !r.listen.resources {
			r.key = p.session.key("listen", m.Method, stable(m.Params))
		}
	case m.Method == methodSetLevel, m.Method == methodSubscribe, m.Method == methodUnsubscribe:
		r.params = m.Params
	}
	return r
}

// key covers the handshake, since a server may offer each client something else.
func (s *session) key(kind, method string, params json.RawMessage) cacheKey {
	var client json.RawMessage
	if s.initialize != nil {
		client = stable(*s.initialize)
	}
	return cacheKey{kind, digest(client, []byte(method), params)}
}

// learn notes an answer that the client gets, from the child or from the cache.
func (s *session) learn(r *request, a answer) {
	if listKind(r.method) != "" && r.key != (cacheKey{}) {
		s.lists[r.key.request] = listing{r.method, r.params, a.meaning()}
	}
	if a.Error != nil {
		if r.method == rpcline.MethodInitialize {
			s.initialize, s.initialized = nil, nil
		}
		return
	}
	switch r.method {
	case rpcline.MethodInitialize:
		s.initialize = &r.params
	case methodDiscover:
		s.discover = &r.params
	case methodSetLevel:
		s.level = stable(r.params)
	case methodSubscribe:
		s.subscriptions[digest([]byte(textField(r.params, "uri")))] = true
	case methodUnsubscribe:
		delete(s.subscriptions, digest([]byte(textField(r.params, "uri"))))
	}
}

// lasting reports whether a will be the answer next time too. Errors do not
// last, except a server's word that it lacks the method: clients ask anyway, on
// every connection. Older servers turn server/discover down with all sorts of codes.
func lasting(method string, a answer) bool {
	const methodNotFound, internalError = "-32601", "-32603"
	if a.Error == nil {
		return true
	}
	code := string(field(a.Error, "code"))
	return method == methodDiscover && code != internalError || listKind(method) != "" && code == methodNotFound
}

// remember brings the cache in line with the child's answer.
func (p *proxy) remember(r *request, a answer) {
	if r.key == (cacheKey{}) {
		return
	}
	cached, hit := p.cache.get(r.key)
	same := hit && cached.meaning() == a.meaning()
	if same && a.lifetime() == 0 {
		return
	}
	if hit && !same && r.private && isHandshake(r.method) {
		p.cache.clear("") // another version of the server: what it told other clients is out of date too
	}
	// After a tools/call a list may show this session's doings, which the next one must not see.
	if !r.fresh || !lasting(r.method, a) {
		p.cache.remove(r.key)
		return
	}
	p.child.cleared[r.key.kind] = false
	if err := p.cache.put(r.key, a); err != nil {
		p.logf("cannot write to the cache: %v", err)
	}
}

// refreshed takes a new child's answer to a list that the client already has.
func (p *proxy) refreshed(r *request, a answer) {
	known := p.session.lists[r.key.request]
	if known.meaning == a.meaning() {
		return
	}
	p.session.learn(r, a)
	if c := p.child; !c.announced[r.key.kind] {
		c.announced[r.key.kind] = true
		p.announce(r.key.kind)
	}
}

// announce tells the client that a list has changed, in the way of its protocol revision.
func (p *proxy) announce(kind string) {
	if p.session.initialize != nil {
		p.toClient.push(rpcline.Message{Method: listChanged(kind)}.Line())
	}
	for _, r := range p.session.listens {
		r.listen.owed = append(r.listen.owed, kind)
		p.payListen(r)
	}
}
