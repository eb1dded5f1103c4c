package agents

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
)

type args = harness.Args

// A result is a tool's result as the model receives it.
type result struct {
	text   string
	images []string // in base64
}

// A dialect is one provider's API.
type dialect interface {
	// isTurn tells the conversation's requests from a client's side requests, such as for a title.
	isTurn(request object) bool
	// latest is the result of the latest tool call.
	latest(request object) result
	call(w io.Writer, id string, arguments args)
	say(w io.Writer, text string)
}

// A chat is a running client, whose model is the test.
type chat struct {
	*harness.Machine
	dialect dialect
	opening string // the first request: all that the model knows before it calls

	turns  chan object
	moves  chan func(io.Writer)
	exited chan struct{}
	calls  int
}

// start sets a client up as a user would, starts it, and waits for its first request to the model.
func start(t *testing.T, m *harness.Machine, client client) *chat {
	t.Helper()
	modules, node := harness.Need(t, "TEST_AGENTS"), harness.Need(t, "TEST_NODE24")
	requireOnlyLoopback(t)
	c := &chat{Machine: m, dialect: client.dialect, turns: make(chan object), moves: make(chan func(io.Writer)), exited: make(chan struct{})}
	model := httptest.NewServer(c)
	t.Cleanup(model.Close)

	m.Env = append(m.Env, "PATH="+filepath.Dir(node)+":/usr/bin:/bin")
	words := client.prepare(m, modules, model.URL)
	if _, stderr, status := m.Run("install", client.name); status != 0 {
		t.Fatal(stderr)
	}
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = m.Workspace, m.Env, &output, &output, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(c.exited)
	}()
	t.Cleanup(func() {
		select {
		case c.moves <- func(w io.Writer) { c.dialect.say(w, "done") }:
		case <-c.exited:
		}
		<-c.exited
		if cancel(); t.Failed() {
			t.Logf("the client printed:\n%.8000s", &output)
		}
	})
	c.opening = strings.Join(textsIn(c.nextTurn()), "\n")
	return c
}

func (c *chat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request object
	body, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || json.Unmarshal(body, &request) != nil {
		http.NotFound(w, r)
		return
	}
	if path := strings.ToLower(r.URL.Path); strings.HasSuffix(path, "tokens") {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"input_tokens": 1, "totalTokens": 1}`)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if !c.dialect.isTurn(request) {
		c.dialect.say(w, "A title")
		return
	}
	select {
	case c.turns <- request:
	case <-c.exited:
		return
	}
	select {
	case move := <-c.moves:
		move(w)
	case <-c.exited:
	}
}

func (c *chat) nextTurn() object {
	c.T.Helper()
	select {
	case request := <-c.turns:
		return request
	case <-c.exited:
		c.T.Fatal("the client ended without asking the model")
		return nil
	}
}

// answer gives the model's answer to the open request, and returns the next request.
func (c *chat) answer(move func(io.Writer)) object {
	c.T.Helper()
	select {
	case c.moves <- move:
	case <-c.exited:
	}
	return c.nextTurn()
}

// call has the model call python_exec.
func (c *chat) call(arguments args) result {
	c.T.Helper()
	c.calls++
	id := fmt.Sprint("call_", c.calls)
	received := c.dialect.latest(c.answer(func(w io.Writer) { c.dialect.call(w, id, arguments) }))
	c.T.Logf("%.200s\n%.1500s", encode(arguments), received.text)
	return received
}

// run has the model run a cell, and wait for it if the machine is slow.
func (c *chat) run(code string) result {
	c.T.Helper()
	return c.finish(c.call(args{"code": code}))
}

func (c *chat) finish(r result) result {
	c.T.Helper()
	for strings.Contains(r.text, "status: running") {
		r = c.call(args{"code": ""})
	}
	return r
}
