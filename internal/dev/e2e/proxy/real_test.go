//go:build unix

package proxy_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/dev/harness"
	"amkernel/internal/proxy"
)

// newRealSite runs an npm server through a script that notes each start in the journal.
func newRealSite(t *testing.T, server string) *site {
	program := filepath.Join(harness.Need(t, "TEST_NODE_MODULES"), "@modelcontextprotocol", server, "dist", "index.js")
	s := newSite(t)
	s.command = []string{"sh", "-c", `echo start $$ >>journal; exec node "$0"`, program}
	return s
}

func TestServerMemory(t *testing.T) {
	s := newRealSite(t, "server-memory")
	s.Env = append(s.Env, "MEMORY_FILE_PATH="+filepath.Join(s.Workspace, "memory.jsonl"))
	s.warm()
	c := s.connect("--profile=restartable", briefly)
	harness.Contains(t, c.tools(), "create_entities", "read_graph")
	s.expectStarts(0)
	c.call("create_entities", args{"entities": []args{{"name": "Ada", "entityType": "person", "observations": []string{}}}})
	c.awaitStatus("the end of the first run", func(s proxy.Status) bool { return s.Starts == 1 && s.Processes == 0 })
	harness.Contains(t, c.Await(c.send("read_graph", args{})).Line, "Ada")
	s.expectStarts(2)
	c.expectQuiet()
}

// The client is the Go SDK's, which probes with server/discover and answers the server's own requests.
func TestServerEverything(t *testing.T) {
	s := newRealSite(t, "server-everything")
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	progress := make(chan float64, 10)
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { progress <- r.Params.Progress },
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	connect := func(idle string) (*mcp.ClientSession, client, string) {
		cmd := s.Command(s.arguments(idle)...)
		session, err := sdk.Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
		check(err)
		t.Cleanup(func() { session.Close() })
		tools, err := session.ListTools(ctx, nil)
		check(err)
		prompts, err := session.ListPrompts(ctx, nil)
		check(err)
		resources, err := session.ListResources(ctx, nil)
		check(err)
		templates, err := session.ListResourceTemplates(ctx, nil)
		check(err)
		offer := fmt.Sprint(len(tools.Tools), len(prompts.Prompts), len(resources.Resources), len(templates.ResourceTemplates))
		return session, client{&harness.Client{Machine: s.Machine, Cmd: cmd}, s}, offer
	}
	session, _, cold := connect("--idle-seconds=0")
	session.Close()
	session, c, cached := connect(briefly)
	equal(t, "numbers of tools, prompts, resources and templates", cached, cold)
	s.expectStarts(1)

	call := func(params *mcp.CallToolParams) string {
		reply, err := session.CallTool(ctx, params)
		check(err)
		return reply.Content[0].(*mcp.TextContent).Text
	}
	harness.Contains(t, call(&mcp.CallToolParams{Name: "echo", Arguments: args{"message": "through"}}), "through")
	c.awaitState(proxy.Paused)
	harness.Contains(t, call(&mcp.CallToolParams{Name: "trigger-elicitation-request", Arguments: args{}}), "declined")
	call(&mcp.CallToolParams{Name: "trigger-long-running-operation", Arguments: args{"duration": 0.2, "steps": 2}, Meta: mcp.Meta{"progressToken": "p"}})
	select {
	case first := <-progress:
		equal(t, "first progress", first, 1)
	case <-ctx.Done():
		t.Error("no progress came")
	}
	session.Close()

	// The server announces new tools after every handshake, which must not leave the cache empty.
	connect(briefly)
	s.expectStarts(2)
}

// Both ends speak revision 2026-07-28, which the npm servers do not.
func TestStatelessSDKClientAndServer(t *testing.T) {
	s := newSite(t)
	s.command = []string{"sh", "-c", `echo start $$ >>journal; exec "$0" serve`, harness.Binary()}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	for _, code := range []string{"", "6 * 7"} {
		session, err := sdk.Connect(t.Context(), &mcp.CommandTransport{Command: s.Command(s.arguments()...)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { session.Close() })
		equal(t, "revision", session.InitializeResult().ProtocolVersion, "2026-07-28")
		if tools, err := session.ListTools(t.Context(), nil); err != nil || len(tools.Tools) != 1 {
			t.Fatalf("tools: %v, %v", tools, err)
		}
		s.expectStarts(1)
		if code != "" {
			reply, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "python_exec", Arguments: args{"code": code}})
			if err != nil {
				t.Fatal(err)
			}
			harness.Contains(t, reply.Content[0].(*mcp.TextContent).Text, `"result":42`)
		}
	}
}
