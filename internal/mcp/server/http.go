package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
)

// An endpoint is Streamable HTTP. The SDK has one handler for revisions with sessions and another for those without,
// and neither keeps order or tells whether a reply was written; this picks between them and adds both.
type endpoint struct {
	*Server
	caller Caller

	tickets    sync.Map // by the value of ticketHeader
	lastTicket atomic.Uint64

	mu      sync.Mutex
	clients []*httpClient // the one unused for longest first
}

// HTTP returns the handler of the MCP endpoint. It trusts every request: httpguard goes in front.
func (s *Server) HTTP(caller Caller) http.Handler { return &endpoint{Server: s, caller: caller} }

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch hasSession := r.Header.Get(sessionHeader) != "" && r.Header.Get(revisionHeader) < firstStateless; {
	case r.Method == http.MethodPost:
		e.post(w, r)
	case r.Method == http.MethodGet && hasSession:
		if client := e.inSession(w, r); client != nil {
			client.handler.ServeHTTP(w, r)
		}
	case r.Method == http.MethodDelete && hasSession:
		if client := e.inSession(w, r); client != nil {
			client.end()
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Send MCP messages with POST; GET and DELETE need a session.", http.StatusMethodNotAllowed)
	}
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		http.Error(w, "The request could not be read: "+err.Error(), status)
		return
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	messages, fault := parsePost(body, r.Header.Get(revisionHeader))
	if fault != nil {
		writeFault(w, fault)
		return
	}
	client := e.clientOf(w, r, messages[0].Message)
	if client == nil {
		return
	}
	out := &eventStream{w: w, ctx: r.Context(), isBatch: rpcline.IsBatch(body)}
	defer out.finish()
	// Each member of a batch goes to the SDK alone, since a handler could not tell which ticket is its own.
	var members sync.WaitGroup
	for i, message := range messages {
		if x := client.accept(out, message); i < len(messages)-1 {
			members.Go(func() { x.serve(r) })
		} else {
			x.serve(r)
		}
	}
	members.Wait()
}

type posted struct {
	rpcline.Message
	raw json.RawMessage
}

func parsePost(body []byte, revision string) ([]posted, *rpcline.Fault) {
	members := []json.RawMessage{body}
	if rpcline.IsBatch(body) {
		var fault *rpcline.Fault
		if members, fault = rpcline.SplitBatch(body); fault != nil {
			return nil, fault
		}
		if revision >= firstWithoutBatches || len(members) > rpcline.MaxBatch {
			return nil, rpcline.Invalid(nil, "batches need a protocol revision before "+firstWithoutBatches+", and hold at most 1000 messages")
		}
	}
	messages := make([]posted, len(members))
	for i, raw := range members {
		message, fault := rpcline.Parse(raw)
		if fault == nil && message.Method == rpcline.MethodInitialize && len(members) > 1 {
			fault = rpcline.Invalid(message.ID, "initialize cannot be part of a batch")
		}
		if fault != nil {
			return nil, fault
		}
		messages[i] = posted{message, raw}
	}
	return messages, nil
}

// clientOf finds or makes the client that sent a message. If there is none, it has answered.
func (e *endpoint) clientOf(w http.ResponseWriter, r *http.Request, message rpcline.Message) *httpClient {
	withoutSession := r.Header.Get(revisionHeader) >= firstStateless
	if !withoutSession && r.Header.Get(sessionHeader) != "" && message.Method != rpcline.MethodInitialize {
		return e.inSession(w, r)
	}
	var params struct {
		Meta map[string]json.RawMessage `json:"_meta"`
	}
	var info struct{ Name string }
	// The SDK reports what is wrong with either.
	_ = json.Unmarshal(message.Params, &params)
	_ = json.Unmarshal(params.Meta[mcp.MetaKeyClientInfo], &info)
	switch {
	case withoutSession || params.Meta[mcp.MetaKeyProtocolVersion] != nil:
		return e.byName(r, info.Name)
	case message.Method == rpcline.MethodInitialize:
		r.Header.Del(sessionHeader) // some clients still send that of a session that has ended
		return e.newSession(r)
	}
	writeFault(w, rpcline.Invalid(message.ID, "send initialize first, and its "+sessionHeader+" with each request; or use revision "+firstStateless))
	return nil
}

func writeFault(w http.ResponseWriter, fault *rpcline.Fault) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = w.Write(fault.Line())
}
