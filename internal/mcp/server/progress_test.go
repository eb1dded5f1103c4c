package server

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
)

func TestAQuietCallHasAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{Log: slog.New(slog.DiscardHandler), Extensions: []func(*Session){func(session *Session) {
			session.MCP.AddTool(&mcp.Tool{Name: toolName, InputSchema: object(nil)}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				call := &ToolCall{Context: ctx, Request: request, Ticket: session.tickets(ctx, request)}
				defer startProgress(call).stop()
				time.Sleep(25 * time.Second)
				call.Listener("stdout", []byte("half"))
				time.Sleep(12 * time.Second)
				return refusal("ended"), nil
			})
		}}}
		requests, toServer := io.Pipe()
		fromServer, replies := io.Pipe()
		defer toServer.Close()
		go func() { _ = s.Serve(t.Context(), requests, replies, Caller{}) }()
		_, _ = io.WriteString(toServer, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"python_exec","arguments":{"code":"1"},"_meta":{"progressToken":"p"}}}
`)
		var got []string
		began := time.Now()
		for lines := bufio.NewScanner(fromServer); lines.Scan() && !strings.Contains(lines.Text(), `"id":2`); {
			if message, _ := rpcline.Parse(lines.Bytes()); message.IsNotification() {
				got = append(got, time.Since(began).String()+" "+string(message.Params))
			}
		}
		want := []string{
			`10s {"progressToken":"p","progress":1}`,
			`20s {"progressToken":"p","progress":2}`,
			`25s {"progressToken":"p","message":"stdout: half","progress":3}`,
			`35s {"progressToken":"p","progress":4}`,
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}
