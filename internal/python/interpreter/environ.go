package interpreter

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// Environ returns base as activating this Python would leave it, so that `python` and `pip` in a cell's subprocess
// are the kernel's own, and with Python's text in UTF-8 whatever the locale.
func (p Python) Environ(base []string) []string { return p.environ(base, runtime.GOOS) }

func (p Python) environ(base []string, goos string) []string {
	env := variables{slices.Clone(base), goos == "windows"}
	bin := filepath.Dir(p.Path)
	dirs := []string{bin}
	prefix, isConda := environmentOf(p.Path)

	env.take("VIRTUAL_ENV") // one that names another environment would send `uv pip install` there
	switch {
	case isConda:
		env.set("CONDA_PREFIX", prefix)
	case prefix != "":
		env.set("VIRTUAL_ENV", prefix)
		env.take("PYTHONHOME")
	}
	if goos == "windows" {
		// An installation keeps pip in Scripts, and conda keeps the libraries that its packages load under Library.
		for _, folder := range []string{"Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts"} {
			if dir := filepath.Join(bin, folder); files.IsDir(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	if inherited := env.take("PATH"); inherited != "" {
		dirs = append(dirs, inherited)
	} else if goos != "windows" {
		dirs = append(dirs, "/usr/local/bin", "/usr/bin", "/bin") // what a shell assumes without a PATH
	}
	env.set("PATH", strings.Join(dirs, string(os.PathListSeparator)))
	env.set("PYTHONUTF8", "1")
	env.take("PYTHONIOENCODING") // it would win over PYTHONUTF8
	return env.list
}

type variables struct {
	list       []string
	ignoreCase bool
}

// take removes a variable and returns its value.
func (v *variables) take(name string) (value string) {
	v.list = slices.DeleteFunc(v.list, func(entry string) bool {
		key, rest, _ := strings.Cut(entry, "=")
		matches := key == name || v.ignoreCase && strings.EqualFold(key, name)
		if matches {
			value = rest
		}
		return matches
	})
	return value
}

func (v *variables) set(name, value string) {
	v.take(name)
	v.list = append(v.list, name+"="+value)
}
