// Package govern joins policy, approvals, the audit log and memory to a server's kernels. It knows no MCP.
package govern

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"amkernel/internal/govern/approval"
	"amkernel/internal/govern/audit"
	"amkernel/internal/govern/policy"
	"amkernel/internal/memory"
	"amkernel/internal/run/kernel"
)

// Options are the operator's choices.
type Options struct {
	DataDir         func() (string, error) // asked only when something is kept there
	Policy          *policy.Policy         // nil is none
	ApprovalTimeout time.Duration
	Audit           bool
	AuditCode       bool // implies Audit
	MemoryQuota     int64
}

// A Governor is shared by all kernels and sessions of a server.
type Governor struct {
	options   Options
	workspace string // set only with a policy
	logger    *slog.Logger

	log    *audit.Log // nil without Audit
	desk   *approval.Desk
	memory func() (*memory.Store, error)

	executions sync.Map // the number of each running *kernel.Cell, under Audit
	questions  questions
}

// New adds what the options ask for to the kernels' configuration. It touches no disk.
func New(options Options, config *kernel.Config) (*Governor, error) {
	g := &Governor{options: options, logger: config.Log}
	g.memory = sync.OnceValues(func() (*memory.Store, error) {
		dir, err := options.DataDir()
		return memory.New(dir, options.MemoryQuota), err
	})
	for op, service := range g.memoryServices() {
		config.Offer(op, service)
	}
	if audited := options.Audit || options.AuditCode; audited || g.Asks() {
		dir, err := options.DataDir()
		if err != nil {
			return nil, err
		}
		g.desk = approval.NewDesk(dir)
		if audited {
			g.log, config.Observer = audit.New(dir), cellRecorder{g}
		}
	}
	if options.Policy == nil {
		return g, nil
	}
	if options.ApprovalTimeout <= 0 {
		return nil, errors.New("--approval-timeout must be above 0")
	}
	var err error
	if g.workspace, err = config.Workspace(); err != nil {
		return nil, fmt.Errorf("the policy's paths need a workspace: %w", err)
	}
	compiled := options.Policy.Compile(g.workspace)
	compiled.ReportAll = g.Audits()
	config.Policy = compiled
	config.Offer("policy.decide", g.decide)
	return g, nil
}

// Asks reports whether a cell may ever wait for a person.
func (g *Governor) Asks() bool { return g.options.Policy != nil && g.options.Policy.Asks() }

// Audits reports whether there is an audit log.
func (g *Governor) Audits() bool { return g.log != nil }

func (g *Governor) rules() []policy.Rule {
	if g.options.Policy == nil {
		return nil
	}
	return g.options.Policy.Rules
}
