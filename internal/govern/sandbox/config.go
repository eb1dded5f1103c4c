// Package sandbox has the operating system confine a kernel and all that it starts.
//
// Bubblewrap builds a view of the file system in new namespaces. Inside, this
// binary checks that view, adds what namespaces leave open (Landlock, seccomp)
// and becomes the tree's keeper, as process 1.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/govern/sandbox/gateway"
	"amkernel/internal/system/files"
)

// Mode says what a kernel may do to the workspace.
type Mode string

// The modes.
const (
	Off       Mode = "off"
	Workspace Mode = "workspace"
	ReadOnly  Mode = "read-only"
)

// Rules are the operator's choices.
type Rules struct {
	Mode                  Mode
	AllowRead, AllowWrite []string
	AllowNet              bool
	AllowHost             []string // globs of hosts, reached through the gateway
	Env                   []string // names of variables to pass in
}

// Site is where the rules apply. Its paths are absolute.
type Site struct {
	Workspace string
	DataDir   string
	// The kernel can reach neither these nor DataDir. A directory is made if it would otherwise show up later.
	PrivateDirs, PrivateFiles []string
	TempDir                   func() (string, error) // makes the server's own temporary directory
	MaxMemory                 int64
	Gateway                   *gateway.Gateway // set if hosts are allowed
}

// Launch is what one kernel needs to see.
type Launch struct {
	Kernel   string // its name
	Python   string // the interpreter
	Package  string // the unpacked Python side
	StateDir string // where it writes and reads checkpoints
}

// maxAllowed keeps the number of mounts, each of which slows a kernel's start, within reason.
const maxAllowed = 256

// On reports whether the rules confine anything.
func (r Rules) On() bool { return r.Mode != Off && r.Mode != "" }

// Resolve checks the rules, makes their paths absolute (from the workspace) and puts them in one order.
func (r Rules) Resolve(workspace string) (Rules, error) {
	if !r.On() {
		if r.AllowNet || len(r.AllowRead)+len(r.AllowWrite)+len(r.AllowHost)+len(r.Env) > 0 {
			return r, errors.New("--allow-read, --allow-write, --allow-net, --allow-host and --env widen a sandbox, but there is none; add --sandbox workspace or --sandbox read-only")
		}
		return r, nil
	}
	for _, name := range r.Env {
		if before, _, hasValue := strings.Cut(name, "="); hasValue || name == "" {
			return r, fmt.Errorf("--env takes only the name of a variable, such as %q; set its value in the server's environment", before)
		}
	}
	if r.AllowNet && len(r.AllowHost) > 0 {
		return r, errors.New("--allow-net opens every host, so --allow-host would limit nothing; give only one of them")
	}
	_, hostErr := gateway.ParseHosts(r.AllowHost)
	r.AllowHost = slices.Compact(slices.Sorted(slices.Values(r.AllowHost)))
	var readErr, writeErr error
	r.AllowRead, readErr = absolute("--allow-read", r.AllowRead, workspace)
	r.AllowWrite, writeErr = absolute("--allow-write", r.AllowWrite, workspace)
	r.Env = slices.Compact(slices.Sorted(slices.Values(r.Env)))
	return r, errors.Join(readErr, writeErr, hostErr)
}

func absolute(flag string, typed []string, workspace string) (paths []string, err error) {
	if len(typed) > maxAllowed {
		return nil, fmt.Errorf("%s names %d paths, but the limit is %d; name their parents", flag, len(typed), maxAllowed)
	}
	for _, text := range typed {
		path, err := files.ExpandPath(text)
		if err == nil && path == "" {
			err = errors.New("the path is empty")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(workspace, path)
		}
		// A protected name may be freed before it exists.
		if err == nil && (filepath.Dir(path) != workspace || !slices.Contains(projectNames(), filepath.Base(path))) {
			_, err = os.Stat(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, text, err)
		}
		paths = append(paths, filepath.Clean(path))
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// projectNames are what tools outside the sandbox run from a project's folder without being asked:
// git's hooks and settings, the environments that amkernel looks for, and MCP clients' settings.
func projectNames() []string {
	return []string{
		".git", ".venv", "venv", "env", ".conda", ".pixi",
		".mcp.json", ".claude", ".codex", ".cursor", ".gemini", ".vscode", ".opencode", "opencode.json", "opencode.jsonc",
	}
}

// within reports whether path is dir or lies below it. Both are clean and absolute.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
