package govern

import (
	"fmt"
	"strings"

	"amkernel/internal/system/units"
)

// listedRules keeps a long policy from filling a model's context; the resource has all of it.
const listedRules = 40

// A Caller is whom a text is for, with what only the server knows.
type Caller struct {
	Agent       string
	Confinement string // the sentence of the tool's description
}

// Summary is what the tool's description says of policy and audit, in as many sentences as are in force.
func (g *Governor) Summary() (sentences []string) {
	if g.Asks() {
		sentences = append(sentences, "A policy applies: operations may raise PolicyError or wait for a person's approval.")
	} else if len(g.rules()) > 0 {
		sentences = append(sentences, "A policy applies: denied operations raise PolicyError.")
	}
	if g.Audits() {
		sentences = append(sentences, "Cells are recorded in an audit log.")
	}
	return sentences
}

// Guidance is for the server's instructions.
func (g *Governor) Guidance() (paragraphs []string) {
	if len(g.rules()) > 0 {
		paragraphs = append(paragraphs, g.policyText())
	}
	if g.options.MemoryQuota > 0 {
		paragraphs = append(paragraphs, g.memoryText())
	}
	return paragraphs
}

func (g *Governor) policyText() string {
	rules := g.rules()
	if len(rules) == 0 {
		return "No policy is in force: nothing is denied, and nobody is asked first."
	}
	// The rules come last: instructions that are too long lose their last lines.
	lines := []string{"The operator's policy applies. A denial raises PolicyError: report it, and do not look for another way to the same effect."}
	if g.Asks() {
		lines[0] += fmt.Sprintf(" `ask` pauses the cell for up to %v until a person answers. You cannot answer for them.", g.options.ApprovalTimeout)
	}
	lines[0] += " The first rule that matches decides, and what none matches is allowed:"
	for _, rule := range rules[:min(len(rules), listedRules)] {
		lines = append(lines, fmt.Sprintf("- %.300s", rule))
	}
	if len(rules) > listedRules {
		lines = append(lines, fmt.Sprintf("- and %d more", len(rules)-listedRules))
	}
	return strings.Join(lines, "\n")
}

func (g *Governor) memoryText() string {
	if g.options.MemoryQuota == 0 {
		return "`amkernel.memory` takes no writes on this server."
	}
	return fmt.Sprintf("`amkernel.memory` is your own mapping of strings to JSON values, up to %v, that outlasts resets and restarts. "+
		"Reading gives a copy, so assign a value again after changing it.", units.Bytes(g.options.MemoryQuota))
}

func (g *Governor) auditText(agent string) string {
	if !g.Audits() {
		return "No audit log is kept."
	}
	what := "a hash of its code"
	if g.options.AuditCode {
		what = "its code"
	}
	return fmt.Sprintf("Every cell goes into a signed audit log with its title and %s, so give each a `title` that says what it does. "+
		"Your latest records are at audit://%s/log.", what, escape(agent))
}

// briefing states all that is in force.
func (g *Governor) briefing(caller Caller) string {
	return paragraphs(caller.Confinement, g.policyText(), g.auditText(caller.Agent))
}

func paragraphs(texts ...string) string { return strings.Join(texts, "\n\n") }
