package store

import (
	"fmt"
	"slices"
)

// The settings that `amkernel status` shows. A setting's name is also its key in saved state, so none may be reworded.
const (
	Workspace   = "the workspace (--cwd)"
	Interpreter = "the interpreter (--python)"
)

// A Setting is one thing that holds for a whole host, and so for everyone attached to it.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"` // empty when off
	// Binding settings say where and under what rules code runs. A difference in one forbids attaching.
	Binding bool `json:"binding,omitempty"`
	// MayChange says that saved state may be resumed under another value.
	MayChange bool `json:"passing,omitempty"`
	// Any accepts whatever a running host has.
	Any bool `json:"any,omitempty"`
}

// Settings are compared by name. One that is missing is off.
type Settings []Setting

// Get returns a setting's value.
func (s Settings) Get(name string) string { return s.find(name).Value }

func (s Settings) find(name string) Setting {
	if i := slices.IndexFunc(s, func(setting Setting) bool { return setting.Name == name }); i >= 0 {
		return s[i]
	}
	return Setting{}
}

// Differences describes how wanted differs from s.
func (s Settings) Differences(wanted Settings) (binding, others []string) {
	seen := map[string]bool{}
	for _, setting := range slices.Concat(s, wanted) {
		has, wants := s.find(setting.Name), wanted.find(setting.Name)
		if seen[setting.Name] || wants.Any || has.Value == wants.Value {
			continue
		}
		seen[setting.Name] = true
		text := fmt.Sprintf("%s is %s there, but %s here", setting.Name, shown(has.Value), shown(wants.Value))
		if has.Binding || wants.Binding {
			binding = append(binding, text)
		} else {
			others = append(others, text)
		}
	}
	return binding, others
}

func shown(value string) string {
	if value == "" {
		return "not set"
	}
	return fmt.Sprintf("%q", value)
}
