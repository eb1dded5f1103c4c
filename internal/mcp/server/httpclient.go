package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/mcp/ticket"
	"amkernel/internal/run/scheduler"
	"amkernel/internal/system/names"
)

const maxHTTPClients = 256

// An httpClient is one session, or all requests without a session that give the same client name.
type httpClient struct {
	*endpoint
	stateless bool
	session   *Session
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
func (e *endpoint) inSession(w http.ResponseWriter, r *http.Request) *httpClient {
	e.mu.Lock()
	client := e.find(r, false, r.Header.Get(sessionHeader))
	e.mu.Unlock()
	if client == nil {
		http.Error(w, "The session has ended; send initialize for a new one.", http.StatusNotFound)
	}
	return client
}

func (e *endpoint) byName(r *http.Request, name string) *httpClient {
	e.mu.Lock()
	defer e.mu.Unlock()
	name = fmt.Sprintf("%.256s", name)
	if client := e.find(r, true, name); client != nil {
		return client
	}
	return e.add(r, true, name)
}

func (e *endpoint) newSession(r *http.Request) *httpClient {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.add(r, false, "")
}

func (e *endpoint) find(r *http.Request, stateless bool, key string) *httpClient {
	i := slices.IndexFunc(e.clients, func(c *httpClient) bool { return c.stateless == stateless && c.key == key })
	if i < 0 || e.clients[i].ctx.Err() != nil {
		return nil
	}
	client := e.clients[i]
	e.clients = append(slices.Delete(e.clients, i, i+1), client)
	client.requests = append(client.openRequests(), r.Context())
	client.listened = client.listened || r.Method == http.MethodGet
	return client
}

func (e *endpoint) add(r *http.Request, stateless bool, key string) *httpClient {
	if len(e.clients) >= maxHTTPClients {
		e.evict()
	}
	c := &httpClient{endpoint: e, stateless: stateless, key: key, requests: []context.Context{r.Context()}, inFlight: map[string]*ticket.Ticket{}}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	caller := e.caller
	caller.Agent = c.takeName
	c.session = e.NewSession(caller, e.ticketOf)
	c.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return c.session.MCP }, &mcp.StreamableHTTPOptions{
		Stateless:                  stateless,
		MaxRequestBodyBytes:        rpcline.MaxLine,
		DisableLocalhostProtection: true, // httpguard checks Host, and knows the names that the user added
	})
	e.clients = append(e.clients, c)
	return c
}

// evict forgets one client: one that has left if there is any, else the idle one unused for longest.
func (e *endpoint) evict() {
	i := slices.IndexFunc(e.clients, (*httpClient).hasLeft)
	if i < 0 {
		i = max(slices.IndexFunc(e.clients, func(c *httpClient) bool { return len(c.openRequests()) == 0 }), 0)
	}
	evicted := e.clients[i]
	e.clients = slices.Delete(e.clients, i, i+1)
	evicted.end()
	if !slices.ContainsFunc(e.clients, func(c *httpClient) bool { return c.agent == evicted.agent }) {
		e.Scheduler.Leave(evicted.agent)
	}
}

func (c *httpClient) openRequests() []context.Context {
	c.requests = slices.DeleteFunc(c.requests, func(request context.Context) bool { return request.Err() != nil })
	return c.requests
}

// hasLeft also holds for a client that quit without ending its session, as most do, if its stream shows it.
func (c *httpClient) hasLeft() bool {
	neverOpened := !c.stateless && c.key == ""
	return c.ctx.Err() != nil || (c.listened || neverOpened) && len(c.openRequests()) == 0
}

// takeName gives a client that comes back its old name, and with it what it is owed. Clients that are both here get two.
func (c *httpClient) takeName(clientName string) string {
	wanted := "agent"
	if c.caller.Agent != nil {
		wanted = c.caller.Agent(clientName)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.agent = names.Unused(wanted, func(name string) bool {
		return slices.ContainsFunc(c.clients, func(other *httpClient) bool { return other.agent == name && !other.hasLeft() })
	})
	c.Scheduler.Join(c.agent)
	return c.agent
}

// end ends the session. Its running cells go on, as after any lost connection.
func (c *httpClient) end() {
	c.cancel(scheduler.ErrCallerGone)
	for session := range c.session.MCP.Sessions() {
		go session.Close() // it waits for handlers
	}
}
