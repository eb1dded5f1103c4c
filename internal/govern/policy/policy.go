// Package policy reads the operator's rules and turns them into what the kernel's audit hook matches against.
package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Operation is a kind of thing that a cell does.
type Operation string

const (
	Read    Operation = "read"
	Write   Operation = "write"
	Delete  Operation = "delete"
	Connect Operation = "connect"
	Spawn   Operation = "spawn"
	Import  Operation = "import"
	MCP     Operation = "mcp" // judged on the Go side alone
)

// Action is what a rule does with an operation that it matches.
type Action string

const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// Rule is one [[rule]] table.
type Rule struct {
	Name   string      `json:"name"`
	On     []Operation `json:"on"`
	Match  []string    `json:"match,omitempty"` // empty: everything
	Action Action      `json:"action"`
}

// String states the rule in one line.
func (r Rule) String() string {
	targets := "anything"
	if len(r.Match) > 0 {
		targets = fmt.Sprintf("%q", r.Match)
	}
	return fmt.Sprintf("%q: %s %s on %s", r.Name, r.Action, join(r.On), targets)
}

// Policy is an ordered list of rules: the first match wins, and no match allows.
type Policy struct {
	Rules []Rule
}

// Rule finds a rule by its name, which is unique.
func (p *Policy) Rule(name string) (Rule, bool) {
	i := slices.IndexFunc(p.Rules, func(r Rule) bool { return r.Name == name })
	if i < 0 {
		return Rule{}, false
	}
	return p.Rules[i], true
}

// Asks reports whether any rule needs a person's answer.
func (p *Policy) Asks() bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Action == Ask })
}

// Config is the policy as kernel_py/amkernel/_policy/rules.py takes it.
type Config struct {
	Rules []Matcher `json:"rules"`
	// ReportAll has the kernel tell us of every decision, not only of those that need an answer.
	ReportAll bool `json:"reportAll"`
	// Gateway is the address of the sandbox's proxy, if it has one. That judges the real host, so the kernel lets it be.
	Gateway string `json:"gateway,omitempty"`
}

// Matcher is one rule for one operation.
type Matcher struct {
	Name   string    `json:"name"`
	On     Operation `json:"on"`
	Action Action    `json:"action"`
	// Pattern is a regular expression that Go and Python read alike. Empty matches everything.
	Pattern string `json:"pattern"`
}

// Compile anchors the rules' relative globs at the workspace.
func (p *Policy) Compile(workspace string) Config {
	config := Config{Rules: []Matcher{}}
	for _, rule := range p.Rules {
		for _, on := range rule.On {
			if pattern, applies := rule.pattern(on, workspace); applies {
				config.Rules = append(config.Rules, Matcher{rule.Name, on, rule.Action, pattern})
			}
		}
	}
	return config
}

// pattern is empty for a rule that matches everything.
func (r Rule) pattern(on Operation, workspace string) (pattern string, applies bool) {
	var choices []string
	for _, glob := range r.Match {
		// Parse has refused globs that fit none of the rule's operations.
		if pattern, err := translate(on, glob, workspace); err == nil {
			choices = append(choices, pattern)
		}
	}
	return strings.Join(choices, "|"), slices.Contains(r.On, on) && (len(choices) > 0 || len(r.Match) == 0)
}

func join[T ~string](words []T) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
