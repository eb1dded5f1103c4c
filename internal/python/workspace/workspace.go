// Package workspace decides which directory cells run in.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"amkernel/internal/system/files"
)

// A MissingError says that the chosen directory does not exist.
type MissingError struct{ Dir string }

func (e MissingError) Error() string {
	return e.Dir + " does not exist; create it, or name another directory with --cwd"
}

// Resolve returns the workspace as an absolute path without links: flag (--cwd), else the directory that the client
// names in its environment, else the current directory, or the home directory if we were started in no project.
func Resolve(flag string) (string, error) {
	dir, _, err := Explain(flag)
	return dir, err
}

// Explain is Resolve, and also says where the directory came from.
func Explain(flag string) (dir, source string, err error) {
	typed, source, err := choose(flag)
	if err != nil {
		return "", source, err
	}
	if dir, err = check(typed); err != nil {
		return "", source, fmt.Errorf("cannot use the workspace %s (%s): %w", typed, source, err)
	}
	return dir, source, nil
}

func choose(flag string) (typed, source string, err error) {
	if strings.TrimSpace(flag) != "" {
		return flag, "from --cwd", nil
	}
	if dir := os.Getenv("CLAUDE_PROJECT_DIR"); dir != "" {
		return dir, "from CLAUDE_PROJECT_DIR", nil
	}
	if list := os.Getenv("WORKSPACE_FOLDER_PATHS"); list != "" {
		return firstFolder(list), "from WORKSPACE_FOLDER_PATHS", nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", "the current directory", fmt.Errorf("cannot use the current directory as the workspace (%w); name one with --cwd", err)
	}
	if home, err := os.UserHomeDir(); err == nil && isSystemDir(dir) && files.IsDir(home) {
		return home, "the home directory, as amkernel was started in " + dir, nil
	}
	return dir, "the current directory", nil
}

// IsGuessed reports whether nothing names the workspace and we were started in no project, so that a client may know better.
func IsGuessed(flag string) bool {
	dir, source, err := choose(flag)
	home, _ := os.UserHomeDir()
	return err == nil && !strings.HasPrefix(source, "from ") && (isSystemDir(dir) || files.Same(dir, home))
}

// firstFolder takes the first of Cursor's comma-separated folders, whose own names may hold commas.
func firstFolder(list string) string {
	if runtime.GOOS == "windows" && len(list) > 2 && list[0] == '/' && list[2] == ':' {
		list = list[1:] // a URI's path: /c:/Users
	}
	for end := len(list); end > 0; end = strings.LastIndexByte(list[:end], ',') {
		if files.IsDir(list[:end]) {
			return list[:end]
		}
	}
	first, _, _ := strings.Cut(list, ",")
	return first
}

// isSystemDir reports whether dir is where desktop applications are started.
func isSystemDir(dir string) bool {
	if runtime.GOOS == "windows" && strings.EqualFold(dir, filepath.Join(os.Getenv("SystemRoot"), "System32")) {
		return true
	}
	return filepath.Dir(dir) == dir
}

func check(typed string) (string, error) {
	dir, err := files.ExpandPath(typed)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", MissingError{dir}
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", errors.New("it is not a directory; name one with --cwd")
	}
	if physical, err := filepath.EvalSymlinks(dir); err == nil {
		dir = physical
	}
	return dir, nil
}
