package reach

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
)

// A tap keeps a tool's result as the server wrote it. The SDK decodes it into maps, which lose the order of a record's fields.
type tap struct {
	mcp.Transport
	mcp.Connection

	awaited  sync.Map               // a func(json.RawMessage) by jsonrpc.ID
	revision atomic.Pointer[string] // as initialize settled it
}

// An observation is what was seen of the requests made under one context, the latest counting.
type observation struct {
	result atomic.Pointer[json.RawMessage]
	status atomic.Int32 // of HTTP
}

type observationKey struct{}

// observed must be given a context that ends.
func observed(ctx context.Context) (context.Context, *observation) {
	seen := &observation{}
	return context.WithValue(ctx, observationKey{}, seen), seen
}

func observationOf(ctx context.Context) *observation {
	seen, _ := ctx.Value(observationKey{}).(*observation)
	return seen
}

func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.Connection, err = t.Transport.Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	request, _ := message.(*jsonrpc.Request)
	switch seen := observationOf(ctx); {
	case request == nil:
	case request.Method == rpcline.MethodInitialize:
		t.awaited.Store(request.ID, t.noteRevision)
	case request.Method == rpcline.MethodCall && seen != nil:
		t.awaited.Store(request.ID, func(result json.RawMessage) { seen.result.Store(&result) })
		context.AfterFunc(ctx, func() { t.awaited.Delete(request.ID) })
	}
	return t.Connection.Write(ctx, message)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		if take, found := t.awaited.LoadAndDelete(response.ID); found {
			take.(func(json.RawMessage))(response.Result)
		}
	}
	return message, err
}

func (t *tap) noteRevision(result json.RawMessage) {
	var settled struct{ ProtocolVersion string }
	if json.Unmarshal(result, &settled) == nil && settled.ProtocolVersion != "" {
		t.revision.Store(&settled.ProtocolVersion)
	}
}
