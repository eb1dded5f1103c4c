package server

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// markComplete gives an empty result the resultType that revision 2026-07-28 requires. The SDK sets that
// private field only in results of its own handlers, which route passes by.
func markComplete(empty json.Unmarshaler, revision string) error {
	if revision < "2026-07-28" {
		return nil
	}
	return empty.UnmarshalJSON([]byte(`{"resultType":"complete"}`))
}

func refuseUnknownTool(request *mcp.CallToolRequest) (mcp.Result, error) {
	answer := &mcp.CallToolResult{}
	err := markComplete(answer, request.ProtocolVersion())
	answer.IsError, answer.Content = true, refusal(fmt.Sprintf("Unknown tool: %.200s", request.Params.Name)).Content
	return answer, err
}
