package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// interpreterPaths returns the files of a Python and its environment. Asking
// Python would run the environment's code outside the sandbox, so they are
// found by their layout. A directory counts only if it holds a Python: a
// workspace's pyvenv.cfg or link must not open any directory that it names.
func (s *Sandbox) interpreterPaths(v *view, python string) (paths []string) {
	actual, links := follow(python)
	programs := []string{python, actual}
	for _, l := range links {
		programs = append(programs, l.path) // one environment may be built on another
	}
	if venv := venvOf(python); venv != "" {
		for _, home := range settings(filepath.Join(venv, "pyvenv.cfg"), "home") {
			programs = append(programs, filepath.Join(from(venv, home), "python")) // the only trace, if the program is a copy
		}
	}
	for _, program := range programs {
		if prefix := filepath.Dir(filepath.Dir(program)); venvOf(program) != "" || len(libraries(prefix, "os.py")) > 0 {
			paths = append(paths, s.partsOf(prefix)...)
		}
	}
	if base := s.userBase(python); base != "" {
		paths = append(paths, libraries(base, "site-packages")...)
	}
	// A program outside any Python, such as a wrapper script, must be the operator's choice and not a link's.
	inPython := slices.ContainsFunc(paths, func(path string) bool { return within(actual, physical(path)) })
	planted := slices.ContainsFunc(links, func(l link) bool { return within(l.path, physical(s.site.Workspace)) || v.writable(l.path) })
	if inPython || !planted {
		paths = append(paths, python)
	}
	return paths
}

// addInterpreter shows Python read-only, unless --allow-write names its environment.
func (s *Sandbox) addInterpreter(v *view, python string) {
	for _, path := range s.interpreterPaths(v, python) {
		v.show(path)
		v.protect(path)
	}
	_, links := follow(python)
	for _, l := range links {
		if v.freed[filepath.Dir(filepath.Dir(l.path))] { // ENVIRONMENT/bin/python
			v.freed[l.path] = true
		}
	}
}

// partsOf leaves out the rest of a prefix that is also the workspace or a home for other things.
func (s *Sandbox) partsOf(prefix string) (parts []string) {
	actual := physical(prefix)
	if !within(physical(s.site.Workspace), actual) && !within(s.home, actual) && actual != filepath.Join(s.home, ".local") {
		return []string{prefix}
	}
	for _, name := range []string{"bin", "lib", "lib64", "pyvenv.cfg"} {
		parts = append(parts, filepath.Join(prefix, name))
	}
	return parts
}

func venvOf(program string) string {
	if prefix := filepath.Dir(filepath.Dir(program)); files.Exists(filepath.Join(prefix, "pyvenv.cfg")) {
		return prefix
	}
	return ""
}

// libraries returns the paths such as PREFIX/lib/python3.13/NAME that exist.
func libraries(prefix, name string) (paths []string) {
	for _, lib := range []string{"lib", "lib64"} {
		entries, _ := os.ReadDir(filepath.Join(prefix, lib))
		for _, entry := range entries {
			if path := filepath.Join(prefix, lib, entry.Name(), name); strings.HasPrefix(entry.Name(), "py") && files.Exists(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// userBase is where `pip install --user` puts this Python's packages, which it would look for under the scratch HOME.
func (s *Sandbox) userBase(python string) string {
	base := cmp.Or(os.Getenv("PYTHONUSERBASE"), filepath.Join(s.home, ".local"))
	if venvOf(python) != "" || !filepath.IsAbs(base) || !files.Exists(filepath.Join(base, "lib")) {
		return ""
	}
	return base
}
