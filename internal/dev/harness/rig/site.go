package rig

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Site is a throwaway home, workspace and temporary directory. Processes started in it see none of
// the user's settings, and no variable such as PYTHONUNBUFFERED that would change what is measured.
type Site struct {
	Root                  string
	Home, Workspace, Temp string
	Env                   []string
}

// NewSite makes a site below parent, or in the temporary directory if that is "".
func NewSite(parent string) (*Site, error) {
	root, err := os.MkdirTemp(parent, "rig")
	if err != nil {
		return nil, err
	}
	s := &Site{Root: root, Home: filepath.Join(root, "home"), Workspace: filepath.Join(root, "work"), Temp: filepath.Join(root, "tmp")}
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "TMPDIR=" + s.Temp, "LANG=C.UTF-8"}
	return s, errors.Join(os.Mkdir(s.Home, 0o700), os.Mkdir(s.Workspace, 0o700), os.Mkdir(s.Temp, 0o700))
}

// Command prepares a program to run in the site's workspace.
func (s *Site) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.Workspace, s.Env
	return cmd
}

// Remove deletes the site.
func (s *Site) Remove() error { return os.RemoveAll(s.Root) }

// Program returns the absolute path of the program that a variable names, or else of fallback.
func Program(variable, fallback string) (string, error) {
	name := os.Getenv(variable)
	if name == "" {
		name = fallback
	}
	if name == "" {
		return "", errors.New("set " + variable + " to the program's path")
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
