package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"amkernel/internal/system/files"
)

// InterpreterIdentity gives all the names of one interpreter the same path. It does not
// follow a virtual environment's link, which leads to a Python with other packages.
func InterpreterIdentity(path string) string {
	dir, name := filepath.Split(path)
	if physical, err := filepath.EvalSymlinks(dir); err == nil {
		dir = physical
	}
	if _, err := os.Stat(filepath.Join(dir, "..", "pyvenv.cfg")); err == nil && strings.HasPrefix(name, "python") {
		return filepath.Join(dir, "python")
	}
	if physical, err := filepath.EvalSymlinks(path); err == nil {
		return physical
	}
	return path
}

// FileIdentity returns the physical path of a file that a flag names, and a checksum of it. No name gives nothing.
func FileIdentity(typed string) (path, checksum string, err error) {
	if typed == "" {
		return "", "", nil
	}
	if path, err = files.ExpandPath(typed); err != nil {
		return "", "", err
	}
	content, err := files.ReadText(path)
	if err != nil {
		return "", "", err
	}
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return path, fmt.Sprintf("%.6x", sha256.Sum256(content)), err
}
