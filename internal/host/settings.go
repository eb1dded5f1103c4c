package host

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/textfile"
	"amkernel/internal/userpath"
)

// The settings that Status shows.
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
	// Passing says that saved state may be resumed under another value.
	Passing bool `json:"passing,omitempty"`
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

// differences describes how wanted differs from s.
func (s Settings) differences(wanted Settings) (binding, others []string) {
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

// InterpreterIdentity gives all the names of one interpreter the same path. It does not
// follow a virtual environment's link, which leads to a Python with other packages.
func InterpreterIdentity(path string) string {
	dir, name := filepath.Split(path)
	if physical, err := filepath.EvalSymlinks(dir); err == nil {
		dir = physical
	}
	if _, err := os.Stat(filepath.Join(dir, "..", "pyvenv.cfg")); err == nil && strings.HasPrefix(name, "python") {
		return filepath.Join(dir, "python")
	}
	if physical, err := filepath.EvalSymlinks(path); err == nil {
		return physical
	}
	return path
}

// FileIdentity returns the physical path of a file that a flag names, and a checksum of it. No name gives nothing.
func FileIdentity(typed string) (path, checksum string, err error) {
	if typed == "" {
		return "", "", nil
	}
	if path, err = userpath.Expand(typed); err != nil {
		return "", "", err
	}
	content, err := textfile.Read(path)
	if err != nil {
		return "", "", err
	}
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return path, fmt.Sprintf("%.6x", sha256.Sum256(content)), err
}
