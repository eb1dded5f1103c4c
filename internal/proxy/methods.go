package proxy

import (
	"bytes"
	"encoding/json"
)

const (
	methodInitialize  = "initialize"
	methodDiscover    = "server/discover"
	methodPing        = "ping"
	methodSetLevel    = "logging/setLevel"
	methodCall        = "tools/call"
	methodSubscribe   = "resources/subscribe"
	methodUnsubscribe = "resources/unsubscribe"
	methodListen      = "subscriptions/listen"

	noteInitialized  = "notifications/initialized"
	noteCancelled    = "notifications/cancelled"
	noteAcknowledged = "notifications/subscriptions/acknowledged"

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// listKind names what a cacheable list holds, as its list_changed notification
// does. tasks/list is left out: it describes the session, not the server.
func listKind(method string) string {
	switch method {
	case "tools/list":
		return "tools"
	case "prompts/list":
		return "prompts"
	case "resources/list", "resources/templates/list":
		return "resources"
	}
	return ""
}

func listChanged(kind string) string { return "notifications/" + kind + "/list_changed" }

func changedKind(method string) string {
	switch method {
	case "notifications/tools/list_changed":
		return "tools"
	case "notifications/prompts/list_changed":
		return "prompts"
	case "notifications/resources/list_changed":
		return "resources"
	}
	return ""
}

func isHandshake(method string) bool { return method == methodInitialize || method == methodDiscover }

// field returns the value at path in nested objects, or nil.
func field(value json.RawMessage, path ...string) json.RawMessage {
	for _, name := range path {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return nil
		}
		value = object[name]
	}
	return value
}

func textField(value json.RawMessage, path ...string) string {
	var text string
	_ = json.Unmarshal(field(value, path...), &text) // anything but a string counts as absent
	return text
}

// decode keeps numbers as they were written. It returns nil for what is not JSON.
func decode(raw json.RawMessage) any {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	_ = decoder.Decode(&value)
	return value
}

func encode(value any) json.RawMessage {
	raw, _ := json.Marshal(value) // only ever given decoded JSON and plain maps
	return raw
}

// stable returns params in one spelling, without the parts that belong to a
// single request. It is nil if nothing is left.
func stable(params json.RawMessage) json.RawMessage {
	object, isObject := decode(params).(map[string]any)
	if !isObject {
		return params
	}
	if meta, ok := object["_meta"].(map[string]any); ok {
		for _, name := range []string{"progressToken", "traceparent", "tracestate", "baggage"} {
			delete(meta, name)
		}
		if len(meta) == 0 {
			delete(object, "_meta")
		}
	}
	if len(object) == 0 {
		return nil
	}
	return encode(object)
}
