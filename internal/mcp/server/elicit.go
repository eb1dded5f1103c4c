package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/govern"
	"amkernel/internal/govern/approval"
	"amkernel/internal/run/scheduler"
)

const (
	// retryPatience is how long after its question has expired a retry still finds its cell.
	retryPatience = time.Hour
	approvalField = "approve"
)

// An elicitor puts the questions of the cell that a call waits for to that call's client.
type elicitor struct {
	governor *govern.Governor
	retries  *retries
	next     func(*ToolCall) (*mcp.CallToolResult, error)
	shown    sync.Map // each *approval.Question that is on this client's screen
}

func (e *elicitor) execute(call *ToolCall) (*mcp.CallToolResult, error) {
	if params := call.Request.Params; params.RequestState != "" || len(params.InputResponses) > 0 {
		if !e.resume(call) {
			return refusal("This retry answers no request that is open. Nothing ran again; call with empty `code` to get the cell's result."), nil
		}
	}
	if !showsForms(call.Request.ClientCapabilities()) {
		return e.next(call)
	}
	ctx, stop := context.WithCancel(call.Ticket.Context())
	defer stop()
	var asked *approval.Question
	detach := make(chan struct{})
	call.Detach = detach
	call.submitted = func(waiter *scheduler.Waiter) {
		go func() {
			for ctx.Err() == nil {
				question := e.governor.AwaitQuestion(ctx, waiter.Cell())
				switch {
				case question == nil:
				case call.Request.ProtocolVersion() >= firstStateless:
					asked = question
					close(detach)
					return
				default:
					e.elicit(ctx, call, question)
				}
			}
		}()
	}
	answer, err := e.next(call)
	if errors.Is(err, scheduler.ErrDetached) {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{approvalField: form(asked)}, RequestState: e.retries.expect(asked)}, nil
	}
	return answer, err
}

// elicit returns when the question has ended or ctx has. The form stays up for as long as the question is open, also
// after the call has answered `running`. If the client fails to show it, the commands can still answer.
func (e *elicitor) elicit(ctx context.Context, call *ToolCall, question *approval.Question) {
	if _, shown := e.shown.LoadOrStore(question, true); !shown {
		asking, withdraw := context.WithCancel(context.WithoutCancel(call.Context))
		go func() {
			if response, err := call.Request.Session.Elicit(asking, form(question)); err == nil {
				question.Reply(approves(response))
			}
		}()
		go func() {
			<-question.Done()
			withdraw()
			e.shown.Delete(question)
		}()
	}
	select {
	case <-question.Done():
	case <-ctx.Done():
	}
}

// resume passes on a retry's answer, and turns the call into a wait for the cell that is under way.
func (e *elicitor) resume(call *ToolCall) bool {
	question := e.retries.take(call.Request.Params.RequestState)
	if question == nil || question.Agent != call.Agent {
		return false
	}
	if response, ok := call.Request.Params.InputResponses[approvalField].(*mcp.ElicitResult); ok {
		question.Reply(approves(response))
		<-question.Done()
	}
	call.Kernel, call.Code = question.Kernel, ""
	call.Reset, call.Restore, call.Interrupt = false, false, false
	return true
}

func showsForms(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// form has a field to tick, so that a client that accepts forms unseen approves nothing.
func form(question *approval.Question) *mcp.ElicitParams {
	field := &schema{Type: "boolean", Title: "Allow this once", Default: json.RawMessage("false")}
	return &mcp.ElicitParams{
		Mode:            "form",
		Message:         fmt.Sprintf("%s Request %s.", question.Request, question.ID),
		RequestedSchema: object(properties{approvalField: field}),
	}
}

func approves(response *mcp.ElicitResult) bool {
	return response != nil && response.Action == "accept" && response.Content[approvalField] == true
}

// retries maps each requestState that was handed out to its question. A state is random, and good for one retry.
type retries struct{ byState sync.Map }

func (r *retries) expect(question *approval.Question) string {
	state := rand.Text()
	r.byState.Store(state, question)
	time.AfterFunc(time.Until(question.Expires)+retryPatience, func() { r.byState.Delete(state) })
	return state
}

func (r *retries) take(state string) *approval.Question {
	stored, _ := r.byState.LoadAndDelete(state)
	question, _ := stored.(*approval.Question)
	return question
}
