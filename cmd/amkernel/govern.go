package main

import (
	"fmt"
	"os"

	"amkernel/internal/govern"
	"amkernel/internal/govern/policy"
	"amkernel/internal/mcp/server"
	"amkernel/internal/system/files"
	"amkernel/internal/system/units"
)

type governFlags struct {
	policyFlag
	ApprovalTimeout units.Seconds `default:"5m" help:"How long a rule that asks waits for a person before it denies."`
	Audit           bool          `help:"Keep a signed log of cells and policy decisions."`
	AuditCode       bool          `help:"Keep that log, with each cell's code in it."`
	MemoryQuota     units.Bytes   `default:"16MiB" help:"How much each agent may keep in amkernel.memory."`
}

type policyFlag struct {
	Policy string `placeholder:"FILE" help:"TOML rules that allow, deny or ask about what code does."`
}

// loadPolicy returns nil if there is none.
func (f policyFlag) loadPolicy() (*policy.Policy, error) {
	if f.Policy == "" {
		return nil, nil
	}
	path, err := files.ExpandPath(f.Policy)
	if err != nil {
		return nil, err
	}
	rules, err := policy.Load(path)
	if err == nil && len(rules.Rules) == 0 {
		fmt.Fprintf(os.Stderr, "amkernel: the policy %s has no rules, so it allows everything\n", path)
	}
	return rules, err
}

func (f governFlags) applyGovernance(e *engine) error {
	rules, err := f.loadPolicy()
	if err != nil {
		return err
	}
	governor, err := govern.New(govern.Options{
		DataDir: e.flags.dataDir, Policy: rules, ApprovalTimeout: f.ApprovalTimeout.Duration(),
		Audit: f.Audit, AuditCode: f.AuditCode, MemoryQuota: int64(f.MemoryQuota),
	}, e.kernels)
	if err != nil {
		return err
	}
	e.InForce = append(e.InForce, governor.Summary()...)
	e.Guidance = append(e.Guidance, governor.Guidance()...)
	e.Extensions = append(e.Extensions, server.Governed(governor))
	return nil
}
