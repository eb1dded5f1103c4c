package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/python/interpreter"
	"amkernel/internal/python/workspace"
	"amkernel/internal/system/files"
)

// Self is this program's absolute path. A link that leads to it is preferred: package managers keep that across upgrades.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where this program is: %w", err)
	}
	if typed, err := exec.LookPath(os.Args[0]); err == nil && files.Same(typed, self) {
		return filepath.Abs(typed)
	}
	return self, nil
}

// newEntry names this program by its path, since a client has a PATH of its own.
func (t Target) newEntry(flags []Flag) (*Entry, error) {
	if FlagValue(flags, "--http") != "" {
		return nil, errors.New("an entry starts amkernel on standard input and output, so --http has no place in it; give the client the URL instead")
	}
	self, err := Self()
	if err != nil {
		return nil, err
	}
	if strings.Contains(filepath.ToSlash(self), "/go-build") {
		return nil, fmt.Errorf("%s is a passing build by `go run`; run install from an installed amkernel", self)
	}
	if err := t.checkLiteral(self); err != nil {
		return nil, err
	}
	return &Entry{Command: self, Args: append([]string{"serve"}, Words(flags)...)}, nil
}

// anchored returns the flags with absolute paths, and with the project as the workspace unless they name one.
func (t Target) anchored(flags []Flag) (_ []Flag, err error) {
	flags = slices.Clone(flags)
	if t.Project != "" && FlagValue(flags, "--cwd") == "" {
		flags = slices.Insert(flags, 0, Flag{"--cwd", ".", true, true})
	}
	for i, flag := range flags {
		if flag.IsPath && flag.Value != "" && !t.Substitutes(flag.Value) { // a variable that the user typed is meant for the client
			if flags[i].Value, err = absolute(flag, FlagValue(flags, "--cwd")); err == nil {
				err = t.checkLiteral(flags[i].Value)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", flag.Name, err)
			}
		}
	}
	return flags, nil
}

func (t Target) checkLiteral(path string) error {
	if t.Substitutes(path) {
		return fmt.Errorf("%s would read the %s in %s as a variable; use a path without it", t.Title, t.variableIn(path), path)
	}
	return nil
}

// absolute returns a path flag's value as an absolute path.
func absolute(flag Flag, cwd string) (string, error) {
	if strings.Contains(flag.Value, "${") && !files.Exists(flag.Value) {
		return "", fmt.Errorf("this client does not expand variables, so %s would not work; write the real path", flag.Value)
	}
	path, err := files.ExpandPath(flag.Value)
	if err != nil {
		return "", err
	}
	if flag.Name == "--python" && !filepath.IsAbs(path) {
		dir, err := workspace.Resolve(cmp.Or(cwd, "."))
		if err != nil {
			return path, nil // it may lie in a workspace that only the client knows, or that is still to be made
		}
		python, err := interpreter.Find(path, dir)
		return python.Path, err
	}
	return filepath.Abs(path)
}

// Unmet returns the first of the flags whose directory, interpreter or file cannot be used now, and why.
func (c Client) Unmet(flags []Flag) (name string, err error) {
	dir, dirErr := workspace.Resolve(cmp.Or(FlagValue(flags, "--cwd"), "."))
	for _, flag := range flags {
		if flag.Value == "" || c.Substitutes(flag.Value) {
			continue
		}
		switch flag.Name {
		case "--cwd":
			err = dirErr
		case "--python":
			if dirErr == nil || filepath.IsAbs(flag.Value) {
				_, err = interpreter.Find(flag.Value, dir)
			}
		case "--config", "--policy", "--mcp-config":
			if path, _ := files.ExpandPath(flag.Value); !files.Exists(path) {
				err = fmt.Errorf("%s %s does not exist", flag.Name, flag.Value)
			}
		}
		if err != nil {
			return flag.Name, err
		}
	}
	return "", nil
}
