package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ExpandPath drops surrounding spaces and quotes, expands a leading ~, and refuses a ${…} that the client left in.
// Text that names an existing file as it stands is returned unchanged.
func ExpandPath(typed string) (string, error) {
	path := unquote(strings.TrimSpace(typed))
	tilde := path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1])
	if tilde {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~: %w", err)
		}
		path = filepath.Join(home, path[1:])
	} else if Exists(typed) {
		return typed, nil
	}
	if _, rest, found := strings.Cut(path, "${"); found && !Exists(path) {
		name, _, _ := strings.Cut(rest, "}")
		return "", fmt.Errorf("the client did not expand ${%s}; write the real path in its place", name)
	}
	return path, nil
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}
