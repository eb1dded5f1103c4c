package stdio

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestReplyMadeAfterLossIsSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := New(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"slow"}}
`), io.Discard, nil)
		proceed, settled := make(chan struct{}), make(chan bool, 1)
		server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
		server.AddTool(&mcp.Tool{Name: "slow", InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				conn.Ticket(request.Extra).OnSettled(func(written bool) { settled <- written })
				<-proceed
				return &mcp.CallToolResult{}, nil
			})
		if _, err := server.Connect(t.Context(), conn, nil); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		conn.Close()
		synctest.Wait()
		close(proceed)
		synctest.Wait()
		if len(settled) == 0 || <-settled {
			t.Error("the reply was not settled as unwritten")
		}
	})
}
