package http

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

type args = harness.Args

const stateless = "2026-07-28"

func TestMain(m *testing.M) { harness.Main(m) }

// An endpoint is the binary serving HTTP on a free loopback port.
type endpoint struct {
	*harness.Client
	url, token string
	web        *http.Client
}

func serve(m *harness.Machine, flags ...string) *endpoint {
	m.T.Helper()
	tokenFile := filepath.Join(m.Home, "token")
	e := &endpoint{Client: m.Start(append([]string{"serve", "--http", "127.0.0.1:0", "--token-file", tokenFile}, flags...)...)}
	m.T.Cleanup(e.Kill)
	harness.Eventually(m.T, "the server names its URL", func() bool {
		e.url = regexp.MustCompile(`https?://\S+/mcp`).FindString(e.Stderr())
		return e.url != ""
	})
	e.token = strings.TrimSpace(m.ReadFile(tokenFile))
	e.web = &http.Client{Transport: &http.Transport{}, Timeout: harness.Patience}
	return e
}

// A stream is the answer to one HTTP request.
type stream struct {
	*http.Response
	t     testing.TB
	lines *bufio.Reader
	drop  context.CancelFunc // cuts the connection
}

// send makes a request with the usual headers. Further headers come in pairs; an empty value removes one.
func (e *endpoint) send(method, body string, headers ...string) *stream {
	e.T.Helper()
	ctx, drop := context.WithCancel(context.Background())
	e.T.Cleanup(drop)
	request, err := http.NewRequestWithContext(ctx, method, e.url, strings.NewReader(body))
	if err != nil {
		e.T.Fatal(err)
	}
	headers = append([]string{"Authorization", "Bearer " + e.token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := e.web.Do(request)
	if err != nil {
		e.T.Fatal(err)
	}
	return &stream{response, e.T, bufio.NewReader(response.Body), drop}
}

// next returns the next message, whether the answer is JSON or an event stream.
func (s *stream) next() (message harness.Message, found bool) {
	for {
		line, err := s.lines.ReadBytes('\n')
		if line = bytes.TrimPrefix(line, []byte("data: ")); json.Unmarshal(line, &message) == nil {
			message.Line = string(line)
			return message, true
		}
		if err != nil {
			return message, false
		}
	}
}

func (s *stream) response() harness.Message {
	s.t.Helper()
	for {
		message, found := s.next()
		if !found {
			s.t.Fatalf("the answer (%s) ended without a response", s.Status)
		}
		if message.Method == "" {
			return message
		}
	}
}

func (s *stream) rest() string {
	text, _ := io.ReadAll(s.lines)
	return string(text)
}

// An agent is one MCP client of an endpoint.
type agent struct {
	*endpoint
	name, revision, session string
	lastID                  int
}

func (e *endpoint) connect(name, revision string) *agent {
	e.T.Helper()
	a := &agent{endpoint: e, name: name, revision: revision}
	if revision != stateless {
		answer := a.request("initialize", args{"protocolVersion": revision, "capabilities": args{}, "clientInfo": args{"name": name, "version": "1"}})
		a.session = answer.Header.Get("Mcp-Session-Id")
		harness.Contains(e.T, answer.response().Line, revision)
		a.post(args{"method": "notifications/initialized"})
	}
	return a
}

func (a *agent) headers() []string {
	return []string{"Mcp-Protocol-Version", a.revision, "Mcp-Session-Id", a.session}
}

func (a *agent) post(message args, headers ...string) *stream {
	a.T.Helper()
	message["jsonrpc"] = "2.0"
	body, _ := json.Marshal(message)
	return a.send(http.MethodPost, string(body), append(a.headers(), headers...)...)
}

func (a *agent) meta() args {
	return args{
		"io.modelcontextprotocol/protocolVersion":    stateless,
		"io.modelcontextprotocol/clientInfo":         args{"name": a.name, "version": "1"},
		"io.modelcontextprotocol/clientCapabilities": args{},
	}
}

func (a *agent) request(method string, params args) *stream {
	a.T.Helper()
	a.lastID++
	var headers []string
	if a.revision == stateless {
		meta := a.meta()
		own, _ := params["_meta"].(args)
		maps.Copy(meta, own)
		params["_meta"] = meta
		name, _ := params["name"].(string)
		uri, _ := params["uri"].(string)
		headers = []string{"Mcp-Method", method, "Mcp-Name", name + uri}
	}
	return a.post(args{"id": a.lastID, "method": method, "params": params}, headers...)
}

// start begins a cell, and returns once its first output has come back as progress.
func (a *agent) start(code string) *stream {
	a.T.Helper()
	answer := a.request("tools/call", args{"name": "python_exec", "_meta": args{"progressToken": "p"},
		"arguments": args{"code": "import os, time\nprint('begun', flush=True)\n" + code, "timeout": harness.Patience.Seconds()}})
	message, _ := answer.next()
	harness.Contains(a.T, message.Line, "notifications/progress", "begun")
	return answer
}

func (a *agent) call(arguments args) harness.Reply {
	a.T.Helper()
	arguments["timeout"] = harness.Patience.Seconds()
	return a.DecodeReply(a.request("tools/call", args{"name": "python_exec", "arguments": arguments}).response())
}

func (a *agent) must(code string) harness.Reply {
	a.T.Helper()
	return a.call(args{"code": code}).Expect(a.T, "completed", "")
}
