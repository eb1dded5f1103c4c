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
