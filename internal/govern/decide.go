package govern

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"amkernel/internal/govern/approval"
	"amkernel/internal/govern/audit"
	"amkernel/internal/govern/policy"
	"amkernel/internal/run/kernel"
)

// maxTargetBytes is above what the kernel cuts a target to.
const maxTargetBytes = 20 << 10

type verdict struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
}

// decide answers a kernel whose operation has met a rule. The action is looked up here, not taken from the kernel.
func (g *Governor) decide(ctx context.Context, request kernel.Request) (any, error) {
	var met struct{ Rule, Operation, Target string }
	if err := json.Unmarshal(request.Head, &met); err != nil {
		return nil, err
	}
	rule, known := g.options.Policy.Rule(met.Rule)
	if !known || !slices.Contains(rule.On, policy.Operation(met.Operation)) || len(met.Target) > maxTargetBytes {
		return nil, errors.New("no rule of the policy decides that")
	}
	question := approval.Request{
		Agent: request.Agent, Kernel: request.Kernel, Workspace: g.options.Workspace, Rule: met.Rule, Operation: met.Operation, Target: met.Target,
	}
	if request.Cell != nil {
		question.Title = request.Cell.Title
	}
	outcome := approval.Outcome{Approved: rule.Action == policy.Allow}
	if rule.Action == policy.Ask {
		question.ID, outcome = g.ask(ctx, question, request.Cell)
	}
	status := audit.Denied
	if outcome.Approved {
		status = audit.Allowed
	}
	if err := g.record(question, request.Cell, status, outcome.Reason); err != nil {
		return verdict{false, err.Error()}, nil
	}
	return verdict{outcome.Approved, outcome.Reason}, nil
}

// ask waits for a person. cell is nil for a thread that asks between cells.
func (g *Governor) ask(ctx context.Context, request approval.Request, cell *kernel.Cell) (id string, outcome approval.Outcome) {
	question, err := g.desk.Ask(request, g.options.ApprovalTimeout)
	if err != nil {
		return "", approval.Outcome{Reason: err.Error()}
	}
	if err := g.record(question.Request, cell, audit.Asked, ""); err != nil {
		question.Reply(false)
		question.Wait(ctx)
		return question.ID, approval.Outcome{Reason: err.Error()}
	}
	if cell != nil {
		defer cell.Ask(&kernel.Question{
			Text: fmt.Sprintf("%s Request %s.", question.Request, question.ID), Expires: question.Expires, Approve: question.Reply,
			Advice: fmt.Sprintf("The cell is paused until a person answers request %[1]s of policy rule %[2]q, for up to %[3]v. "+
				"Ask the user to run `amkernel approve %[1]s` or `amkernel deny %[1]s`; you cannot answer it yourself.",
				question.ID, request.Rule, g.options.ApprovalTimeout.Round(time.Second)),
		})()
	}
	g.logger.Warn("waiting for a person: amkernel approve "+question.ID, "rule", request.Rule)
	return question.ID, question.Wait(ctx)
}

func (g *Governor) record(about approval.Request, cell *kernel.Cell, status, reason string) error {
	if g.log == nil {
		return nil
	}
	// A command line is code, and often holds a secret.
	if about.Operation == string(policy.Spawn) && !g.options.AuditCode {
		about.Target, _, _ = strings.Cut(about.Target, " ")
	}
	execution := 0
	if cell != nil {
		execution = cell.Execution()
	}
	return g.log.Append(audit.Record{
		Kind: audit.Decision, Agent: about.Agent, Kernel: about.Kernel, Execution: execution, Title: about.Title,
		Status: status, Rule: about.Rule, Operation: about.Operation, Target: about.Target, Approval: about.ID, Reason: reason,
	})
}
