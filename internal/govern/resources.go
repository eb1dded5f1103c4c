package govern

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"amkernel/internal/govern/policy"
	"amkernel/internal/memory"
)

// ErrNoResource is the error for a URI that names nothing that the agent may read.
var ErrNoResource = errors.New("no such resource")

// A Template describes a family of JSON resources.
type Template struct{ Name, URI, Description string }

// Templates lists what Read offers.
func (g *Governor) Templates() []Template {
	templates := []Template{
		{"memory", "vfs://{agent}/mem/{key}", "One value of your amkernel.memory."},
		{"policy", "vfs://{agent}/policy", "The confinement, rules and logging that are in force."},
	}
	if g.Audits() {
		templates = append(templates, Template{"audit", "audit://{agent}/log", "Your latest audit records."})
	}
	return templates
}

// Owns reports whether a URI is for Read.
func Owns(uri string) bool { return strings.HasPrefix(uri, "vfs:") || strings.HasPrefix(uri, "audit:") }

// inForce is the resource vfs://{agent}/policy.
type inForce struct {
	Agent                  string        `json:"agent"`
	Confinement            string        `json:"confinement"`
	Rules                  []policy.Rule `json:"rules"`
	ApprovalTimeoutSeconds float64       `json:"approvalTimeoutSeconds"`
	Audit                  bool          `json:"audit"`
	AuditCode              bool          `json:"auditCode"`
	MemoryQuotaBytes       int64         `json:"memoryQuotaBytes"`
}

// Read returns a resource as a value for encoding/json.
func (g *Governor) Read(caller Caller, uri string) (any, error) {
	scheme, rest, _ := strings.Cut(uri, "://")
	owner, path, _ := strings.Cut(rest, "/")
	if owner != caller.Agent && unescape(owner) != caller.Agent {
		return nil, fmt.Errorf("%w: an agent reads only its own, and yours begin with %s://%s/", ErrNoResource, scheme, escape(caller.Agent))
	}
	key, isKey := strings.CutPrefix(path, "mem/")
	switch {
	case scheme == "vfs" && isKey:
		return g.recall(caller.Agent, unescape(key))
	case scheme == "vfs" && path == "policy":
		rules := append([]policy.Rule{}, g.rules()...)
		o := g.options
		return inForce{caller.Agent, caller.Confinement, rules, o.ApprovalTimeout.Seconds(), g.Audits(), o.AuditCode, o.MemoryQuota}, nil
	case scheme == "audit" && path == "log" && g.Audits():
		return g.log.Latest(caller.Agent)
	case scheme == "audit" && path == "log":
		return nil, fmt.Errorf("%w: this server runs without --audit", ErrNoResource)
	}
	return nil, ErrNoResource
}

func (g *Governor) recall(agent, key string) (any, error) {
	store, err := g.memory()
	if err != nil {
		return nil, err
	}
	value, err := store.Get(agent, key)
	if errors.Is(err, memory.ErrNotFound) {
		err = fmt.Errorf("%w: your memory has no such key", ErrNoResource)
	}
	return value, err
}

// escape encodes as a URI template's {variable} does.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// unescape leaves text that was never encoded, such as "100%", as it is.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
