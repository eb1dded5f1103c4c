package interpreter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"amkernel/internal/system/files"
)

var errNoEnvironment = errors.New("there is no Python environment there")

// A BrokenError says that the project has an environment, and that it cannot run a kernel.
type BrokenError struct {
	Prefix string
	Cause  error
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("cannot use the project's environment %s: %v. Make it again (python3 -m venv --clear, or uv venv), "+
		"remove it, or name another Python with --python", e.Prefix, e.Cause)
}

// projectDirs lists the workspace and its parents up to the repository's root; outside a repository, the workspace alone.
func (s *search) projectDirs() []string {
	dirs := lineage(s.workspace)
	root := slices.IndexFunc(dirs, isRepository)
	if root < 0 {
		root = slices.IndexFunc(dirs, func(dir string) bool { return files.Exists(filepath.Join(dir, ".git")) }) // an empty one, then
	}
	return dirs[:max(root, 0)+1]
}

// isRepository does not count an empty .git, which may be the sandbox's placeholder in a folder of a real repository.
func isRepository(dir string) bool {
	return slices.ContainsFunc([]string{".git", ".hg", ".jj"}, func(name string) bool {
		marker := filepath.Join(dir, name)
		return files.Exists(marker) && (!files.IsDir(marker) || len(matching(marker, "*")) > 0)
	})
}

// lineage lists dir and all its parents, nearest first.
func lineage(dir string) []string {
	dirs := []string{dir}
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

func (s *search) belongsToProject(prefix string) bool {
	parents := lineage(filepath.Dir(prefix))
	return slices.Contains(s.projectDirs(), parents[0]) || s.workspace != s.home && slices.Contains(parents, s.workspace)
}

// environmentPython returns the interpreter in the folder of a virtual environment, a conda environment or an installation.
func (s *search) environmentPython(prefix string) (string, error) {
	programs := []string{"bin/python", "bin/python3"}
	isEnvironment := files.Exists(filepath.Join(prefix, "pyvenv.cfg")) || files.Exists(filepath.Join(prefix, "conda-meta"))
	if !isEnvironment { // the sandbox counts on an environment's programs being in bin
		programs = append(programs, "python", "python3")
	}
	if s.goos == "windows" {
		programs = []string{"Scripts/python.exe", "python.exe", "bin/python.exe"}
	}
	for _, program := range programs {
		if path := filepath.Join(prefix, program); files.Exists(path) && !files.IsDir(path) {
			resolved, err := s.usable(path)
			if err != nil {
				return "", fmt.Errorf("%s: %w", path, err)
			}
			return resolved, nil
		}
	}
	if isEnvironment {
		return "", fmt.Errorf("it has no %s", filepath.FromSlash(programs[0]))
	}
	return "", cmp.Or(danglingLink(prefix), errNoEnvironment)
}

// danglingLink returns an error if path is a link that leads nowhere.
func danglingLink(path string) error {
	target, err := os.Readlink(path)
	if err != nil {
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("it is a broken link to %s", target)
	}
	return nil
}

// environmentOf returns the folder of the virtual or conda environment that a program belongs to, or "".
func environmentOf(program string) (prefix string, isConda bool) {
	dir := filepath.Dir(program)
	for _, prefix := range []string{filepath.Dir(dir), dir} {
		if files.Exists(filepath.Join(prefix, "pyvenv.cfg")) {
			return prefix, false
		}
		if files.Exists(filepath.Join(prefix, "conda-meta")) {
			return prefix, true
		}
	}
	return "", false
}

// venvSettings reads the pyvenv.cfg of the program's virtual environment, if it has one.
func venvSettings(program string) map[string]string {
	prefix, _ := environmentOf(program)
	if prefix == "" {
		return nil
	}
	return maps.Collect(files.PeekSettings(filepath.Join(prefix, "pyvenv.cfg")))
}
