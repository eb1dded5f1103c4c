//go:build unix

package tempdir

import (
	"fmt"
	"os"
	"syscall"
)

// CheckPrivate fails unless dir is a directory, not a link to one, that only this user can enter.
func CheckPrivate(dir string) error {
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", dir)
	case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to another user", dir)
	case info.Mode().Perm()&0o077 != 0:
		return fmt.Errorf("%s is open to other users (mode %04o); it must have mode 0700", dir, info.Mode().Perm())
	}
	return nil
}
