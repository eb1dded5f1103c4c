package proxy

import (
	"encoding/json"

	"amkernel/internal/mcp/rpcline"
)

const (
	methodDiscover    = "server/discover"
	methodSetLevel    = "logging/setLevel"
	methodSubscribe   = "resources/subscribe"
	methodUnsubscribe = "resources/unsubscribe"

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

func isHandshake(method string) bool {
	return method == rpcline.MethodInitialize || method == methodDiscover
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
