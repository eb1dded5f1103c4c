package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"amkernel/internal/system/files"
	"amkernel/internal/system/proctree"
)

// A mount needs something to sit on, so a protected name that the workspace
// lacks gets a placeholder. Its modification time marks it: any server can
// then tell it from the user's own, and it becomes the user's once edited.
const placeholderTime = 946684800 // 2000-01-01

// placeholderText is valid for the clients that read the file. The other placeholders are empty directories, which git ignores.
func placeholderText(name string) string {
	switch name {
	case ".mcp.json":
		return `{"mcpServers": {}}` + "\n"
	case "opencode.json", "opencode.jsonc":
		return `{"$schema": "https://opencode.ai/config.json"}` + "\n" // which opencode would otherwise add
	}
	return ""
}

// placeholders are shared by all servers on a workspace. Removing one lifts
// the guard in every sandbox, so each server holds a shared lock on the
// workspace and only the last to leave tidies up.
type placeholders struct {
	workspace string
	lock      *os.File
	janitor   *os.File // closing it without a word tells the janitor that we were killed
}

func (p *placeholders) put(workspace string, freed map[string]bool, self string) error {
	if err := p.hold(workspace, self); err != nil {
		return err
	}
	for _, name := range guardedNames(workspace) {
		path := filepath.Join(workspace, name)
		if freed[path] {
			continue
		}
		err := makePlaceholder(path)
		// Where we cannot write, and cannot change that as the owner, neither can a cell.
		unwritable := errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrPermission) && !owned(workspace)
		if err != nil && !errors.Is(err, fs.ErrExist) && !unwritable {
			return fmt.Errorf("keeping cells from creating %s: %w", name, err)
		}
	}
	return nil
}

func (p *placeholders) hold(workspace, self string) error {
	if p.lock != nil {
		return nil
	}
	dir, err := os.Open(workspace)
	if err != nil {
		return err
	}
	// Another server holds it alone only while it tidies. Where locks fail, no one tidies.
	for tries := 0; errors.Is(unix.Flock(int(dir.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK); tries++ {
		if tries == 500 {
			dir.Close()
			return fmt.Errorf("another process keeps the workspace %s locked", workspace)
		}
		time.Sleep(10 * time.Millisecond)
	}
	p.workspace, p.lock = workspace, dir
	// Without a janitor, the next server on this workspace tidies.
	if watched, held, err := os.Pipe(); err == nil {
		_ = proctree.StartDetached(self, []string{janitorMarker, workspace}, []string{}, "/", watched)
		watched.Close()
		p.janitor = held
	}
	return nil
}

func makePlaceholder(path string) error {
	if text := placeholderText(filepath.Base(path)); text != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(text)
		if err = errors.Join(err, file.Close()); err != nil {
			return errors.Join(err, os.Remove(path))
		}
	} else if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Unix(placeholderTime, 0))
}

func owned(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

func (p *placeholders) release() {
	if p.lock == nil {
		return
	}
	p.lock.Close()
	tidy(p.workspace)
	_, _ = p.janitor.WriteString("done")
	p.janitor.Close()
	*p = placeholders{}
}

func tidy(workspace string) {
	dir, err := os.Open(workspace)
	if err != nil {
		return
	}
	defer dir.Close()
	if unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return
	}
	for _, name := range append(projectNames(), envPrograms) {
		path := filepath.Join(workspace, name)
		if info, err := os.Lstat(path); err == nil && info.ModTime().Unix() == placeholderTime && (info.IsDir() || files.Peek(path) == placeholderText(name)) {
			os.Remove(path) // fails for a directory that is not empty
		}
	}
}

// runJanitor tidies after a server that was killed.
func runJanitor(workspace string) {
	const firstInherited = 3
	if word, _ := io.ReadAll(os.NewFile(firstInherited, "server")); len(word) == 0 {
		time.Sleep(time.Second) // the keepers are killing their kernels, which must not outlive their guards
		tidy(workspace)
	}
	syscall.Exit(0)
}
