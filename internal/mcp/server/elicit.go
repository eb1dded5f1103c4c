package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/run/kernel"
)

const (
	// retryPatience is how long after its question has expired a retry still finds its cell.
	retryPatience = time.Hour
	approvalField = "approve"
)

// offerForms has the approvals that the call's cell waits for put to a client that can show them.
func (s *Session) offerForms(call *ToolCall) {
	client := call.Request.ClientCapabilities()
	if client == nil || client.Elicitation == nil || client.Elicitation.Form == nil && client.Elicitation.URL != nil {
		return
	}
	call.Approve = func(question *kernel.Question) (detach bool) {
		if call.Request.ProtocolVersion() >= rpcline.FirstStateless {
			call.asked = question
			return true
		}
		s.elicit(call, question)
		return false
	}
}

// elicit leaves the form up for as long as the question is open, also after the call has answered `running`.
// If the client fails to show it, the commands can still answer.
func (s *Session) elicit(call *ToolCall, question *kernel.Question) {
	if _, shown := s.formsShown.LoadOrStore(question, true); shown {
		return
	}
	asking, withdraw := context.WithCancel(context.WithoutCancel(call.Context))
	go func() {
		if response, err := call.Request.Session.Elicit(asking, form(question)); err == nil {
			question.Approve(approves(response))
		}
	}()
	go func() {
		<-question.Closed()
		withdraw()
		s.formsShown.Delete(question)
	}()
}

// form has a field to tick, so that a client that accepts forms unseen approves nothing.
func form(question *kernel.Question) *mcp.ElicitParams {
	field := &schema{Type: "boolean", Title: "Allow this once", Default: json.RawMessage("false")}
	return &mcp.ElicitParams{Mode: "form", Message: question.Text, RequestedSchema: object(properties{approvalField: field})}
}

func approves(response *mcp.ElicitResult) bool {
	return response != nil && response.Action == "accept" && response.Content[approvalField] == true
}

// retries maps each requestState that was handed out to its retry. A state is random, and good for one.
type retries struct{ byState sync.Map }

type retry struct {
	question      *kernel.Question
	agent, kernel string
}

// expect is the answer that has a stateless client ask its user, and call again.
func (r *retries) expect(call *ToolCall) *mcp.CallToolResult {
	state := rand.Text()
	r.byState.Store(state, retry{call.asked, call.Agent, call.Kernel})
	time.AfterFunc(time.Until(call.asked.Expires)+retryPatience, func() { r.byState.Delete(state) })
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{approvalField: form(call.asked)}, RequestState: state}
}

// resume passes on a retry's answer, and turns the call into a wait for the cell that is under way.
func (r *retries) resume(call *ToolCall) bool {
	stored, _ := r.byState.LoadAndDelete(call.Request.Params.RequestState)
	expected, ok := stored.(retry)
	if !ok || expected.agent != call.Agent {
		return false
	}
	if response, ok := call.Request.Params.InputResponses[approvalField].(*mcp.ElicitResult); ok {
		expected.question.Approve(approves(response))
		<-expected.question.Closed()
	}
	call.CellSpec = kernel.CellSpec{Agent: call.Agent, Kernel: expected.kernel, Timeout: call.Timeout}
	call.Interrupt, call.TimeoutExplicit = false, false
	return true
}
