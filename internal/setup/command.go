package setup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"amkernel/internal/interpreter"
	"amkernel/internal/userpath"
	"amkernel/internal/workspace"
)

// Self is this program's absolute path. A link that leads to it is preferred: package managers keep that across upgrades.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where this program is: %w", err)
	}
	if typed, err := exec.LookPath(os.Args[0]); err == nil && sameFile(typed, self) {
		return filepath.Abs(typed)
	}
	return self, nil
}

// newEntry makes an entry that works from any directory and with any PATH, as clients promise neither.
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
	return &Entry{Command: self, Args: append([]string{"serve"}, Words(flags)...)}, nil
}

func (t Target) checkLiteral(path string) error {
	if t.Substitutes(path) {
		return fmt.Errorf("%s would read the %s in %s as a variable; use a path without it", t.Title, t.expands, path)
	}
	return nil
}

// absolute returns a path flag's value as an absolute path. A workspace or interpreter must exist.
func absolute(flag Flag, cwd string) (string, error) {
	if strings.Contains(flag.Value, "${") && !exists(flag.Value) {
		return "", fmt.Errorf("this client does not expand variables, so %s would not work; write the real path", flag.Value)
	}
	switch flag.Name {
	case "--cwd":
		return workspace.Resolve(flag.Value)
	case "--python":
		dir, err := workspace.Resolve(cwd)
		if err != nil {
			dir, _ = os.Getwd() // --cwd is a variable, or is about to be refused
		}
		python, err := interpreter.Find(flag.Value, dir)
		return python.Path, err
	}
	path, err := userpath.Expand(flag.Value)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
