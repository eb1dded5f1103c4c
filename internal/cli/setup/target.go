package setup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"amkernel/internal/system/files"
)

// A Target is one settings file of a client.
type Target struct {
	Client
	Path    string
	Project string // the project's directory; "" for the user's own file
}

// target is the client's file in the project, or the user's own file if project is "".
func (c Client) target(project string) (Target, error) {
	if project != "" {
		if c.projectFile == "" {
			return Target{}, fmt.Errorf("%s has no settings for one project; run: %s", c.Title, Quote("amkernel", "install", c.Name, "--", "--cwd", project))
		}
		return c.inUse(filepath.Join(project, c.projectFile), project), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return Target{}, fmt.Errorf("cannot find %s's settings: %w", c.Title, err)
	}
	return c.inUse(c.userFile(places{runtime.GOOS, home, os.Getenv}), ""), nil
}

// inUse chooses between a file and its other spelling, which wins where the client reads both, unless only the first has our entry.
func (c Client) inUse(path, project string) Target {
	usual, other := Target{c, path, project}, Target{c, path + c.otherSuffix, project}
	if other.Path == path || !files.Exists(other.Path) || usual.hasEntry() && !other.hasEntry() {
		return usual
	}
	return other
}

func (t Target) hasEntry() bool {
	entry, _ := t.Entry()
	return entry != nil
}

// Found lists the user's file of each client that seems to be installed, and the project's files that exist.
func Found(project string) []Target {
	var found []Target
	home, _ := os.UserHomeDir()
	for _, client := range clients() {
		user, err := client.target("")
		if err == nil {
			_, missing := exec.LookPath(client.program)
			if dir := filepath.Dir(user.Path); missing == nil || files.Exists(user.Path) || dir != filepath.Clean(home) && files.Exists(dir) {
				found = append(found, user)
			}
		}
		if local, err := client.target(project); err == nil && project != "" && files.Exists(local.Path) && !files.Same(local.Path, user.Path) {
			found = append(found, local)
		}
	}
	return found
}

// Label names the target as install's arguments do.
func (t Target) Label() string {
	if t.Project != "" {
		return t.Name + " --project"
	}
	return t.Name
}
