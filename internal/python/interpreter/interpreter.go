// Package interpreter finds the Python that a kernel runs on, by looking at files rather than by running candidates.
package interpreter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"amkernel/internal/system/files"
)

// The values of Python.Kind.
const (
	ProjectVenv = "project_venv"
	ActiveVenv  = "active_venv"
	System      = "system"
)

// Python is a chosen interpreter.
type Python struct {
	Path   string // absolute; links are kept, because a virtual environment is recognised by them
	Kind   string
	Reason string // why this one, for people
}

// Find picks the interpreter: choice (--python) if given, else the workspace's virtual environment, else the active
// one, else the first usable Python on PATH or in the usual places. Its error says where it looked and what to do.
func Find(choice, workspace string) (Python, error) { return newSearch(workspace).find(choice) }

// Installed is the Python on PATH or in the usual places, whatever environment the workspace has.
func Installed(workspace string) (Python, error) { return newSearch(workspace).outsideEnvironments() }

// InstallCommand installs a Python on this platform (on Linux: on Debian and its relatives).
func InstallCommand() string { return installCommand(runtime.GOOS) }

func newSearch(workspace string) *search {
	home, _ := os.UserHomeDir() // without one, the places under it are left out
	return &search{goos: runtime.GOOS, getenv: os.Getenv, home: home, workspace: workspace, askLauncher: askLauncher}
}

// search is one look for Python. It holds all that it knows of the machine, so every platform's rules run anywhere.
type search struct {
	goos        string
	getenv      func(string) string
	root        string // put before the system's fixed directories; empty outside tests
	home        string
	workspace   string
	askLauncher func(launcher string) (string, error)

	passedOver []string
}

func (s *search) find(choice string) (Python, error) {
	if strings.TrimSpace(choice) != "" {
		python, err := s.chosen(choice)
		if err != nil {
			return Python{}, fmt.Errorf("cannot use --python %s: %w", choice, err)
		}
		return python, nil
	}
	python, err := s.inProject()
	if errors.Is(err, errNoEnvironment) {
		python, err = s.outsideProject()
	}
	if err == nil {
		python.Reason += s.passedOverText()
	}
	return python, err
}

func (s *search) outsideProject() (Python, error) {
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		if dir := s.getenv(variable); filepath.IsAbs(dir) {
			path, err := s.environmentPython(dir)
			if err == nil {
				return Python{path, ActiveVenv, "the environment that " + variable + " names"}, nil
			}
			s.passOver(variable+"="+dir, err)
		}
	}
	return s.outsideEnvironments()
}

func (s *search) outsideEnvironments() (Python, error) {
	if path, reason := s.installed(); path != "" {
		return Python{path, s.kind(path), reason}, nil
	}
	return Python{}, fmt.Errorf("found no Python %s or later. Looked for .venv and venv in %s, at VIRTUAL_ENV and CONDA_PREFIX, "+
		"on PATH (%s) and in the usual install places%s. Install Python (for example: %s), or name one with --python",
		oldestSupported, strings.Join(s.projectDirs(), ", "), s.getenv("PATH"), s.passedOverText(), installCommand(s.goos))
}

// chosen resolves --python: a program, an environment's folder, or a name on PATH.
func (s *search) chosen(typed string) (Python, error) {
	choice, err := files.ExpandPath(typed)
	if err != nil {
		return Python{}, err
	}
	var path string
	if filepath.Base(choice) == choice {
		path, err = s.chosenName(choice)
	} else {
		path, err = s.chosenPath(choice)
	}
	if err != nil {
		return Python{}, err
	}
	kind := s.kind(path)
	if prefix, _ := environmentOf(path); prefix != "" && s.belongsToProject(prefix) {
		kind = ProjectVenv
	}
	return Python{path, kind, "named by --python"}, nil
}

func (s *search) chosenName(name string) (string, error) {
	// A folder comes first: "env" is a common name for an environment, and also a program on PATH.
	if path, err := s.environmentPython(s.locate(name)); !errors.Is(err, errNoEnvironment) {
		return path, err
	}
	if path := s.firstUsable(append(s.pathDirs(), s.usualDirs()...), s.programName(name)); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("no usable program of that name is on PATH (%s) or in the usual install places, and %s has no such environment%s; give its full path",
		s.getenv("PATH"), s.workspace, s.passedOverText())
}

func (s *search) chosenPath(choice string) (string, error) {
	path := s.locate(choice)
	if files.IsDir(path) {
		return s.environmentPython(path)
	}
	if !files.Exists(path) {
		path = s.programName(path)
	}
	resolved, err := s.usable(path)
	if errors.Is(err, errPyenvSystem) {
		return path, nil
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return resolved, nil
}

// locate makes a path absolute: from the workspace, unless only the current directory has it.
func (s *search) locate(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	inWorkspace := filepath.Join(s.workspace, path)
	if here, err := filepath.Abs(path); err == nil && !files.Exists(inWorkspace) && files.Exists(here) {
		return here
	}
	return inWorkspace
}

func (s *search) kind(path string) string {
	prefix, isConda := environmentOf(path)
	if prefix != "" && (!isConda || prefix == filepath.Clean(s.getenv("CONDA_PREFIX"))) {
		return ActiveVenv
	}
	return System
}

func (s *search) passOver(what string, why error) {
	if note := fmt.Sprintf("%s: %v", what, why); !slices.Contains(s.passedOver, note) {
		s.passedOver = append(s.passedOver, note)
	}
}

func (s *search) passedOverText() string {
	if len(s.passedOver) == 0 {
		return ""
	}
	return " (passed over " + strings.Join(s.passedOver, "; ") + ")"
}
