package sandbox

import (
	"fmt"
	"strings"
)

// String spells resolved rules as flags: equal rules give equal text, and no sandbox gives none.
func (r Rules) String() string {
	if !r.On() {
		return ""
	}
	text := "--sandbox " + string(r.Mode)
	add := func(flag string, values []string) {
		for _, value := range values {
			text += fmt.Sprintf(" %s %q", flag, value)
		}
	}
	add("--allow-read", r.AllowRead)
	add("--allow-write", r.AllowWrite)
	add("--allow-host", r.AllowHost)
	add("--env", r.Env)
	if r.AllowNet {
		text += " --allow-net"
	}
	return text
}

// Summary is a sentence for the tool's description, which has little room.
func (r Rules) Summary() string {
	text := "Code is sandboxed: it writes only the workspace and $TMPDIR"
	if r.Mode == ReadOnly {
		text = "Code is sandboxed: the workspace is read-only, $TMPDIR writable"
	}
	if len(r.AllowRead)+len(r.AllowWrite) > 0 {
		text += " (more paths in instructions)"
	}
	if r.AllowNet {
		return text + "; network allowed."
	}
	if len(r.AllowHost) > 0 {
		return text + "; listed hosts only."
	}
	return text + "; no network."
}

// Guidance tells a model all that is in force.
func (r Rules) Guidance() string {
	text := r.Summary()
	if len(r.AllowHost) > 0 {
		text += fmt.Sprintf(" Hosts, through $HTTPS_PROXY: %.300s.", strings.Join(r.AllowHost, ", "))
	}
	text += " It reads the workspace, the interpreter and system files; other paths look absent, and $HOME is a scratch directory."
	if r.Mode == Workspace {
		text += " .git, Python environments (.venv, env) and MCP clients' settings are read-only unless named here."
	}
	if len(r.AllowRead) > 0 {
		text += fmt.Sprintf(" Also readable: %q.", r.AllowRead)
	}
	if len(r.AllowWrite) > 0 {
		text += fmt.Sprintf(" Also writable: %q.", r.AllowWrite)
	}
	return text + " Only the operator can widen this: if it is in the way, say what you need."
}
