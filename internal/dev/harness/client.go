package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Args is a JSON object.
type Args = map[string]any

// A Message is one line from the server.
type Message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
	Line string `json:"-"`
}

// A Client speaks raw JSON-RPC to a running binary. The end of the test stops the binary.
type Client struct {
	*Machine
	Cmd   *exec.Cmd
	Stdin io.WriteCloser
	Meta  Args // merged into every request's _meta, as revision 2026-07-28 asks

	stderrPath string
	exited     chan struct{}

	mu      sync.Mutex
	lastID  int
	inbox   []Message     // received and not yet taken
	changed chan struct{} // closed and replaced on each message; nil after the last
}

// Serve starts `amkernel serve` on a new machine and completes the handshake.
func Serve(t testing.TB, flags ...string) *Client {
	t.Helper()
	return NewMachine(t).Serve(flags...)
}

// Serve starts `amkernel serve` and completes the handshake as a client with no special profile.
func (m *Machine) Serve(flags ...string) *Client {
	m.T.Helper()
	c := m.Start(append([]string{"serve"}, flags...)...)
	c.Initialize("test", "2025-11-25", Args{})
	return c
}

// Start runs the binary with no handshake.
func (m *Machine) Start(args ...string) *Client {
	m.T.Helper()
	return m.Attach(m.Command(args...))
}

// Attach starts a prepared command as a server.
func (m *Machine) Attach(cmd *exec.Cmd) *Client {
	m.T.Helper()
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := os.CreateTemp(filepath.Dir(m.Home), "stderr-")
	cmd.Stderr = stderr
	if err := errors.Join(inErr, outErr, errErr, cmd.Start(), stderr.Close()); err != nil {
		m.T.Fatal(err)
	}
	c := &Client{Machine: m, Cmd: cmd, Stdin: stdin, stderrPath: stderr.Name(), exited: make(chan struct{}), changed: make(chan struct{})}
	go c.receive(stdout)
	m.T.Cleanup(func() {
		c.Close()
		if log := c.Stderr(); bytes.Contains([]byte(log), []byte("DATA RACE")) {
			m.T.Errorf("the server raced:\n%s", log)
		} else if m.T.Failed() && log != "" {
			m.T.Logf("the server's standard error:\n%.8000s", log)
		}
	})
	return c
}

// Initialize completes the handshake of revisions before 2026-07-28.
func (c *Client) Initialize(name, revision string, capabilities Args) Message {
	c.T.Helper()
	reply := c.Request("initialize", Args{"protocolVersion": revision, "capabilities": capabilities, "clientInfo": Args{"name": name, "version": "1"}})
	if reply.Error != nil {
		c.T.Fatalf("initialize: %s", reply.Line)
	}
	c.Notify("notifications/initialized", Args{})
	return reply
}

// UseStateless makes every later request one of revision 2026-07-28, which has no handshake.
func (c *Client) UseStateless(name string, capabilities Args) {
	c.Meta = Args{
		"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
		"io.modelcontextprotocol/clientInfo":         Args{"name": name, "version": "1"},
		"io.modelcontextprotocol/clientCapabilities": capabilities,
	}
}

// SendLine writes one line as it is.
func (c *Client) SendLine(line string) {
	c.T.Helper()
	if _, err := io.WriteString(c.Stdin, line+"\n"); err != nil {
		c.T.Fatalf("writing to the server: %v", err)
	}
}

func (c *Client) SendJSON(message Args) {
	c.T.Helper()
	message["jsonrpc"] = "2.0"
	line, err := json.Marshal(message)
	if err != nil {
		c.T.Fatal(err)
	}
	c.SendLine(string(line))
}

func (c *Client) Notify(method string, params Args) {
	c.T.Helper()
	c.SendJSON(Args{"method": method, "params": params})
}

// Send writes a request and returns its id.
func (c *Client) Send(method string, params Args) int {
	c.T.Helper()
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.mu.Unlock()
	if params == nil {
		params = Args{}
	}
	for key, value := range c.Meta {
		if params["_meta"] == nil {
			params["_meta"] = Args{}
		}
		params["_meta"].(Args)[key] = value
	}
	c.SendJSON(Args{"id": id, "method": method, "params": params})
	return id
}

func (c *Client) Cancel(id int) {
	c.T.Helper()
	c.Notify("notifications/cancelled", Args{"requestId": id})
}

// Request sends a request and waits for its reply.
func (c *Client) Request(method string, params Args) Message {
	c.T.Helper()
	return c.Await(c.Send(method, params))
}

func (c *Client) Stderr() string { return c.ReadFile(c.stderrPath) }
