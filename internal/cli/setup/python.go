package setup

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"amkernel/internal/python/interpreter"
	"amkernel/internal/python/workspace"
)

// ServerEnviron is what the client will give the entry's server, as far as this terminal's variables tell.
func (c Client) ServerEnviron(entry *Entry) []string {
	environ := os.Environ()
	if c.environ != nil {
		environ = c.environ(environ)
	}
	environ = slices.DeleteFunc(environ, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(strings.Fields(surroundings), name) && c.Withholds(entry, name)
	})
	for name, value := range entry.Env {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// ServerWorkspace is where a server with these flags will run, for a client that has project open.
func (c Client) ServerWorkspace(flags []Flag, project string) (string, error) {
	if c.projectFile == "" {
		project = "~"
	}
	return workspace.Resolve(cmp.Or(FlagValue(flags, "--cwd"), project))
}

// withPython deals with a Python that this terminal has and the client would miss. It adds --python where the entry
// serves one workspace. Elsewhere that would override each project's own environment, so it only advises.
func (t Target) withPython(flags []Flag) (_ []Flag, news string) {
	old, _ := t.Entry()
	old = cmp.Or(old, &Entry{})
	dir, err := t.ServerWorkspace(flags, ".")
	if err != nil || t.environ == nil || FlagValue(flags, "--python")+FlagValue(flags, "--config")+old.Env["AMKERNEL_PYTHON"] != "" {
		return flags, ""
	}
	python := interpreter.MissedBy(t.ServerEnviron(old), dir)
	if python == "" || t.Substitutes(python) {
		return flags, ""
	}
	pinned := append(slices.Clone(flags), Flag{"--python", python, true, true})
	if t.projectFile == "" || FlagValue(flags, "--cwd") != "" {
		return pinned, fmt.Sprintf("The entry names this terminal's Python, which %s would not find by itself.\n", t.Title)
	}
	return flags, fmt.Sprintf("%s will not find this terminal's Python. To use it in every project: %s\n", t.Title, t.InstallCommand(pinned))
}
