package server

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/ticket"
	result "amkernel/internal/output/reply"
	"amkernel/internal/run/scheduler"
)

// A ToolCall is one call of python_exec whose arguments are valid.
type ToolCall struct {
	scheduler.Call
	Context context.Context // the SDK's, which ties notifications to the request
	Request *mcp.CallToolRequest
	Ticket  *ticket.Ticket

	submitted func(*scheduler.Waiter) // if set, told once the call has its place

	format Format
	fate   string // whether the cell ran, as far as is known now
}

func (s *Session) callTool(ctx context.Context, request *mcp.CallToolRequest) (answer *mcp.CallToolResult, err error) {
	call := &ToolCall{Context: ctx, Request: request, Ticket: s.tickets(ctx, request), fate: "The cell did not run."}
	defer func() {
		if fault := recover(); fault != nil {
			s.Log.Error("a call panicked", "panic", fault, "stack", string(debug.Stack()))
			answer, err = call.internalFailure(fault), nil
		}
	}()
	if call.Call, err = parseArguments(request.Params.Arguments); err != nil {
		return refusal(fmt.Sprintf("Invalid arguments: %v. Nothing ran.", err)), nil
	}
	profile := s.profile(request)
	call.Agent, call.Arrived, call.format = s.Agent(request), call.Ticket.Arrived(), profile.format
	if !call.WaitExplicit {
		call.Wait = profile.wait
	}
	return s.Execute(call)
}

// execute returns an error only when there is to be no result: the call was cancelled, lost or detached.
func (s *Session) execute(call *ToolCall) (*mcp.CallToolResult, error) {
	live := startProgress(call)
	reply, err := s.await(call)
	liveness := live.stop()
	refused, isRefusal := errors.AsType[scheduler.Refusal](err)
	switch {
	case isRefusal:
		return refusal(fmt.Sprintf("The cell did not run: %v.", refused)), nil
	case errors.Is(err, scheduler.ErrDetached), err != nil && call.Ticket.Context().Err() != nil:
		return nil, err
	case err != nil:
		call.fate = "The cell may have run, and the kernel's variables are lost."
		return call.internalFailure(err), nil
	}
	rendered := false
	call.Ticket.OnSettled(func(written bool) { reply.Settle(written && rendered) })
	call.fate = "The cell ran; its result will come with the next call."
	fitted := result.Fit(reply.Delivery, s.PreviewBytes)
	fitted.Output.Live = liveness
	answer := render(fitted, call.format, hasLinks(call.Request.ProtocolVersion()))
	rendered = true
	return answer, nil
}

func (s *Session) await(call *ToolCall) (*scheduler.Reply, error) {
	call.Ticket.AwaitTurn()
	waiter, err := s.Scheduler.Submit(call.Ticket.Context(), call.Call)
	call.Ticket.Release()
	if err != nil {
		return nil, err
	}
	call.fate = "The cell may have run."
	if call.submitted != nil {
		call.submitted(waiter)
	}
	return waiter.Await()
}

func (c *ToolCall) internalFailure(fault any) *mcp.CallToolResult {
	return refusal(fmt.Sprintf("%s failed internally: %v. %s", toolName, fault, c.fate))
}

func refusal(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func refuseUnknownTool(request *mcp.CallToolRequest) (mcp.Result, error) {
	answer := &mcp.CallToolResult{}
	err := markComplete(answer, request.ProtocolVersion())
	answer.IsError, answer.Content = true, refusal(fmt.Sprintf("Unknown tool: %.200s", request.Params.Name)).Content
	return answer, err
}
