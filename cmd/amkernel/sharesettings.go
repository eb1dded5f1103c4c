package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"amkernel/internal/python/interpreter"
	"amkernel/internal/python/workspace"
	"amkernel/internal/share/host"
)

// shareSettings lists what a host and its clients compare. A person is held only to the flags that they gave.
func (f *kernelFlags) shareSettings(byHand bool) (func() host.Settings, error) {
	dir, err := workspace.Resolve(f.Cwd)
	if err != nil {
		return nil, err
	}
	rules, sandboxErr := f.sandboxRules(dir)
	policyPath, policyDigest, policyErr := host.FileIdentity(f.Policy)
	if err := errors.Join(sandboxErr, policyErr); err != nil {
		return nil, err
	}
	fixed := host.Settings{
		{Name: host.Workspace, Value: dir, Binding: true, Any: byHand && f.Cwd == ""},
		{Name: "the sandbox (--sandbox)", Value: rules.String(), Binding: true},
		{Name: "--max-memory", Value: unlessZero(f.MaxMemory), Binding: true, Passing: true},
		{Name: "--policy", Value: policyPath, Binding: true},
		{Name: "the checksum of the policy file", Value: policyDigest, Binding: true, Passing: true},
		{Name: "--audit", Value: unlessZero(f.Audit || f.AuditCode), Binding: true},
		{Name: "--audit-code", Value: unlessZero(f.AuditCode), Binding: true, Passing: true},
		{Name: "--kill-detached", Value: unlessZero(f.KillDetached)},
		{Name: "--idle-hibernate", Value: unlessZero(f.IdleHibernate)},
		{Name: "--preview-bytes", Value: fmt.Sprint(int64(f.PreviewBytes))},
		{Name: "--store-bytes", Value: f.StoreBytes.String()},
		{Name: "--interrupt-grace", Value: f.InterruptGrace.String()},
		{Name: "--max-kernels", Value: fmt.Sprint(f.MaxKernels)},
		{Name: "--checkpoint", Value: f.Checkpoint},
		{Name: "--approval-timeout", Value: f.ApprovalTimeout.String()},
		{Name: "--memory-quota", Value: f.MemoryQuota.String()},
	}
	for i, setting := range fixed {
		fixed[i].Any = setting.Any || byHand && (setting.Value == "" || !setting.Binding)
	}
	return func() host.Settings {
		python := host.Setting{Name: host.Interpreter, Value: f.interpreterIn(dir), Binding: true, Any: byHand && f.Python == ""}
		return slices.Insert(slices.Clone(fixed), 1, python)
	}, nil
}

func (f *kernelFlags) interpreterIn(dir string) string {
	python, err := interpreter.Find(f.Python, dir)
	if err != nil {
		return f.Python
	}
	return host.InterpreterIdentity(python.Path)
}

// adopt takes the workspace and the interpreter of saved state, where none was asked for.
func (f *kernelFlags) adopt(saved host.Settings) {
	f.Cwd = cmp.Or(f.Cwd, saved.Get(host.Workspace))
	if python := saved.Get(host.Interpreter); f.Python == "" && python != "" && python != f.interpreterIn(f.Cwd) {
		f.Python = python
	}
}

func unlessZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}
