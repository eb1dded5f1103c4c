package interpreter

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// Deactivated returns a terminal's variables without the environment that was activated in it. An editor that was
// started from the desktop has about these.
func Deactivated(environ []string) []string {
	env := variables{slices.Clone(environ), runtime.GOOS == "windows"}
	path := filepath.SplitList(env.get("PATH"))
	for _, name := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		// An editor reads the shell's start-up files, which is where conda's base gets activated.
		if prefix := env.get(name); prefix != "" && !isCondaBase(prefix) {
			env.take(name)
			path = slices.DeleteFunc(path, func(dir string) bool { return slices.Contains(lineage(filepath.Clean(dir)), filepath.Clean(prefix)) })
		}
	}
	env.set("PATH", strings.Join(path, string(os.PathListSeparator)))
	return env.list
}

// OnDesktop returns what a terminal's variables become in an application that reads no shell's start-up files, and hands
// its servers only a few variables.
func OnDesktop(environ []string) []string {
	terminal, desktop := variables{environ, runtime.GOOS == "windows"}, variables{}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "ProgramFiles", "SystemRoot"} {
		if value := terminal.get(name); value != "" {
			desktop.set(name, value)
		}
	}
	path := []string{"/usr/local/bin", "/usr/bin", "/bin"}
	if runtime.GOOS == "windows" { // where PATH is the user's own, but for what activation has added
		path = slices.DeleteFunc(filepath.SplitList(terminal.get("PATH")), func(dir string) bool {
			return slices.ContainsFunc(lineage(filepath.Clean(dir)), func(parent string) bool {
				return strings.EqualFold(parent, terminal.get("VIRTUAL_ENV")) || strings.EqualFold(parent, terminal.get("CONDA_PREFIX"))
			})
		})
	}
	desktop.set("PATH", strings.Join(path, string(os.PathListSeparator)))
	return desktop.list
}

// MissedBy returns the Python that this process would choose for the workspace, if a server that is started with
// environ would choose another or none. Otherwise it returns "".
func MissedBy(environ []string, workspace string) string {
	ours, err := Find("", workspace)
	if err != nil {
		return ""
	}
	theirs, err := FindIn(environ, "", workspace)
	if err == nil && sameInterpreter(ours.Path, theirs.Path) {
		return ""
	}
	return ours.Path
}

// sameInterpreter sees through links, but not through those that make a virtual environment.
func sameInterpreter(a, b string) bool {
	prefixA, _ := environmentOf(a)
	prefixB, _ := environmentOf(b)
	return a == b || files.Same(a, b) && (prefixA == prefixB || files.Same(prefixA, prefixB))
}
