package rpcline

import "encoding/json"

// The methods of MCP that transports, relays and the proxy act on.
const (
	MethodInitialize  = "initialize"
	MethodInitialized = "notifications/initialized"
	MethodCancelled   = "notifications/cancelled"
	MethodPing        = "ping"
	MethodCall        = "tools/call"
	MethodRead        = "resources/read"
	MethodListen      = "subscriptions/listen"
)

// Revisions are dates, so they compare as text.
const (
	FirstWithoutBatches = "2025-06-18"

	// FirstStateless has no handshake and no sessions, and its servers send no requests: they answer
	// `input_required`, and the client calls again.
	FirstStateless = "2026-07-28"
)

// Cancellation is the notification that withdraws a request. The reason may be empty.
func Cancellation(id json.RawMessage, reason string) Message {
	params, _ := json.Marshal(struct {
		RequestID json.RawMessage `json:"requestId"`
		Reason    string          `json:"reason,omitempty"`
	}{id, reason})
	return Message{Method: MethodCancelled, Params: params}
}

// CancelledID is the id of the request that a cancellation withdraws, or nil if it names none.
func (m Message) CancelledID() json.RawMessage {
	var params map[string]json.RawMessage
	_ = json.Unmarshal(m.Params, &params)
	return nonNull(params["requestId"])
}
