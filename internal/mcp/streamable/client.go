package streamable

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/mcp/server"
	"amkernel/internal/mcp/ticket"
	"amkernel/internal/run/scheduler"
	"amkernel/internal/system/names"
)

const (
	maxClients = 256

	// keepAliveInterval is well under the silence that proxies (60 s) and Node's fetch (300 s) put up with.
	keepAliveInterval = 15 * time.Second
)

// A client is one session, or all requests without a session that give the same client name.
type client struct {
	*endpoint
	stateless bool
	session   *server.Session
	handler   http.Handler
	ctx       context.Context // ends with the client
	cancel    context.CancelCauseFunc

	// The endpoint's lock guards the rest.
	key      string // the session's id, or the client's name
	agent    string
	requests []context.Context // of its HTTP requests; some may have ended
	listened bool              // it has opened the stream that clients keep for as long as they run
	issuer   ticket.Issuer
	inFlight map[string]*ticket.Ticket // by JSON-RPC id; sessions only
}

// inSession returns the client whose session a request names, or answers that there is none.
func (e *endpoint) inSession(w http.ResponseWriter, r *http.Request) *client {
	e.mu.Lock()
	found := e.find(r, false, r.Header.Get(sessionHeader))
	e.mu.Unlock()
	if found == nil {
		http.Error(w, "The session has ended; send initialize for a new one.", http.StatusNotFound)
	}
	return found
}

func (e *endpoint) byName(r *http.Request, name string) *client {
	e.mu.Lock()
	defer e.mu.Unlock()
	name = fmt.Sprintf("%.256s", name)
	if found := e.find(r, true, name); found != nil {
		return found
	}
	return e.add(r, true, name)
}

func (e *endpoint) newSession(r *http.Request) *client {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.add(r, false, "")
}

func (e *endpoint) find(r *http.Request, stateless bool, key string) *client {
	i := slices.IndexFunc(e.clients, func(c *client) bool { return c.stateless == stateless && c.key == key })
	if i < 0 || e.clients[i].ctx.Err() != nil {
		return nil
	}
	c := e.clients[i]
	e.clients = append(slices.Delete(e.clients, i, i+1), c)
	c.requests = append(c.openRequests(), r.Context())
	c.listened = c.listened || r.Method == http.MethodGet
	return c
}

func (e *endpoint) add(r *http.Request, stateless bool, key string) *client {
	if len(e.clients) >= maxClients {
		e.evict()
	}
	c := &client{endpoint: e, stateless: stateless, key: key, requests: []context.Context{r.Context()}, inFlight: map[string]*ticket.Ticket{}}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	caller := e.caller
	caller.Agent = c.takeName
	c.session = e.server.NewSession(caller, e.ticketOf)
	c.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return c.session.MCP }, &mcp.StreamableHTTPOptions{
		Stateless:                  stateless,
		MaxRequestBodyBytes:        rpcline.MaxLine,
		StreamKeepAlive:            keepAliveInterval,
		DisableLocalhostProtection: true, // httpguard checks Host, and knows the names that the user added
	})
	e.clients = append(e.clients, c)
	return c
}

// evict forgets one client: one that has left if there is any, else the idle one unused for longest.
func (e *endpoint) evict() {
	i := slices.IndexFunc(e.clients, (*client).hasLeft)
	if i < 0 {
		i = max(slices.IndexFunc(e.clients, func(c *client) bool { return len(c.openRequests()) == 0 }), 0)
	}
	evicted := e.clients[i]
	e.clients = slices.Delete(e.clients, i, i+1)
	evicted.end()
	if !slices.ContainsFunc(e.clients, func(c *client) bool { return c.agent == evicted.agent }) {
		e.server.Scheduler.Leave(evicted.agent)
	}
}

func (c *client) openRequests() []context.Context {
	c.requests = slices.DeleteFunc(c.requests, func(request context.Context) bool { return request.Err() != nil })
	return c.requests
}

// hasLeft also holds for a client that quit without ending its session, as most do, if its stream shows it.
func (c *client) hasLeft() bool {
	neverOpened := !c.stateless && c.key == ""
	return c.ctx.Err() != nil || (c.listened || neverOpened) && len(c.openRequests()) == 0
}

// takeName gives a client that comes back its old name, and with it what it is owed. Clients that are both here get two.
func (c *client) takeName(clientName string) string {
	wanted := "agent"
	if c.caller.Agent != nil {
		wanted = c.caller.Agent(clientName)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.agent = names.Unused(wanted, func(name string) bool {
		return slices.ContainsFunc(c.clients, func(other *client) bool { return other.agent == name && !other.hasLeft() })
	})
	c.server.Scheduler.Mailbox.Join(c.agent)
	return c.agent
}

// end ends the session. Its running cells go on, as after any lost connection.
func (c *client) end() {
	c.cancel(scheduler.ErrCallerGone)
	for session := range c.session.MCP.Sessions() {
		go session.Close() // it waits for handlers
	}
}
