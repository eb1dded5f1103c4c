package rpcline

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
)

// The error codes that JSON-RPC defines.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeInvalidParams  = -32602
	CodeInternalError  = -32603
)

// MaxBatch is the most messages that a transport takes in one array.
const MaxBatch = 1000

// maxID bounds what we keep for each request in flight.
const maxID = 1024

// A Message is a JSON-RPC envelope. Its parts stay raw, so large numbers and unknown fields pass unchanged.
type Message struct {
	ID     json.RawMessage // nil in a notification, and in a response whose id is null
	Method string          // empty in a response
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

func (m Message) IsRequest() bool      { return m.Method != "" && m.ID != nil }
func (m Message) IsNotification() bool { return m.Method != "" && m.ID == nil }
func (m Message) IsResponse() bool     { return m.Method == "" }

// A Fault is an error to send to the peer.
type Fault struct {
	ID      json.RawMessage // nil when the offending message has no usable id
	Code    int
	Message string
}

// Line encodes the fault as a response, without a line end.
func (f *Fault) Line() []byte { return ErrorLine(f.ID, f.Code, f.Message) }

// IsBatch reports whether line, as a Reader returns it, is an array.
func IsBatch(line []byte) bool { return len(line) > 0 && line[0] == '[' }

// SplitBatch returns the members of an array, each ready for Parse.
func SplitBatch(line []byte) ([]json.RawMessage, *Fault) {
	var members []json.RawMessage
	if err := json.Unmarshal(line, &members); err != nil {
		return nil, decodeFault(err)
	}
	if len(members) == 0 {
		return nil, Invalid(nil, "the batch is empty")
	}
	return members, nil
}

// Parse checks that line is one well-formed request, notification or response.
func Parse(line []byte) (Message, *Fault) {
	// A map, because a struct would match names in any letter case.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return Message{}, decodeFault(err)
	}
	id, hasID := fields["id"]
	m := Message{ID: nonNull(id), Params: nonNull(fields["params"]), Result: fields["result"], Error: nonNull(fields["error"])}
	if m.ID != nil && !validID(m.ID) {
		return Message{}, Invalid(nil, `"id" must be a string or a number of at most 1024 bytes`)
	}
	if string(fields["jsonrpc"]) != `"2.0"` {
		return Message{}, Invalid(m.ID, `"jsonrpc" must be "2.0"`)
	}
	method, hasMethod := fields["method"]
	switch {
	case !hasMethod && m.Error == nil && (m.Result == nil || m.ID == nil):
		return Message{}, Invalid(m.ID, `the message has no "method"`)
	case !hasMethod:
		return m, nil
	case json.Unmarshal(method, &m.Method) != nil || m.Method == "":
		return Message{}, Invalid(m.ID, `"method" must be a string that is not empty`)
	case hasID && m.ID == nil:
		return Message{}, Invalid(nil, `the "id" of a request must not be null`)
	case m.Params != nil && m.Params[0] != '{' && m.Params[0] != '[':
		return Message{}, Invalid(m.ID, `"params" must be an object or an array`)
	}
	return m, nil
}

// Key returns a form of id that is equal for equal ids however they were spelled.
func Key(id json.RawMessage) string {
	var text string
	if len(id) > 0 && id[0] == '"' && json.Unmarshal(id, &text) == nil {
		return `"` + text
	}
	if bytes.ContainsAny(id, ".eE") {
		if number, err := strconv.ParseFloat(string(id), 64); err == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return string(id)
}

// Line encodes the message, without a line end. Its parts must be JSON with no line end in them.
func (m Message) Line() []byte {
	line := make([]byte, 0, 64+len(m.ID)+len(m.Method)+len(m.Params)+len(m.Result)+len(m.Error))
	line = append(line, `{"jsonrpc":"2.0"`...)
	add := func(name string, value []byte) {
		if value != nil {
			line = append(append(line, name...), value...)
		}
	}
	if m.IsResponse() && m.ID == nil {
		m.ID = json.RawMessage("null")
	}
	add(`,"id":`, m.ID)
	if m.Method != "" {
		method, _ := json.Marshal(m.Method)
		add(`,"method":`, method)
	}
	add(`,"params":`, m.Params)
	add(`,"result":`, m.Result)
	add(`,"error":`, m.Error)
	return append(line, '}')
}

// ErrorLine encodes an error response, without a line end.
func ErrorLine(id json.RawMessage, code int, message string) []byte {
	body, _ := json.Marshal(map[string]any{"code": code, "message": message})
	return Message{ID: id, Error: body}.Line()
}

func decodeFault(err error) *Fault {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &Fault{Code: CodeParseError, Message: "parse error: " + syntax.Error()}
	}
	return Invalid(nil, "a message must be a JSON object")
}

// Invalid is the fault for a message that breaks a rule of the protocol.
func Invalid(id json.RawMessage, reason string) *Fault {
	return &Fault{ID: id, Code: CodeInvalidRequest, Message: "invalid request: " + reason}
}

func nonNull(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

func validID(id json.RawMessage) bool {
	return len(id) <= maxID && (id[0] == '"' || id[0] == '-' || '0' <= id[0] && id[0] <= '9')
}
