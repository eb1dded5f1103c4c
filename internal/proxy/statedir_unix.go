//go:build unix

package proxy

import (
	"fmt"
	"os"
	"syscall"
)

// noFollow makes opening fail on a link, and return at once on a named pipe.
const noFollow = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func makePrivate(path string) error {
	dir, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", path)
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	return dir.Chmod(0o700)
}
