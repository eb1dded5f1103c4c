package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// A guard is a mount that keeps the kernel from a file, with that file's identity.
type guard struct {
	Path   string
	Inode  uint64
	Hidden bool
}

// guards looks each file up from the directory that was granted, so that no
// link made by a kernel that is already running can lead the look-up out of it.
func (v *view) guards() (guards []guard, err error) {
	for _, path := range v.paths() {
		m := v.mounts[path]
		if !m.guards {
			continue
		}
		top, outer := v.above(filepath.Dir(path))
		for outer.guards && top != "/" {
			top, outer = v.above(filepath.Dir(top))
		}
		if outer.access != writable {
			top = filepath.Dir(path)
		}
		inode, err := inodeBelow(top, path)
		if err != nil {
			return nil, err
		}
		guards = append(guards, guard{path, inode, m.access == hidden})
	}
	return guards, nil
}

func inodeBelow(top, path string) (uint64, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	relative, _ := filepath.Rel(top, path)
	info, err := root.Lstat(relative)
	if err != nil {
		return 0, err
	}
	return info.Sys().(*syscall.Stat_t).Ino, nil
}

// checkMounted runs inside the sandbox. Bubblewrap takes paths, which another
// kernel may have changed meanwhile to get some other directory mounted.
func checkMounted(guards []guard) error {
	for _, g := range guards {
		var stat unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, g.Path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, &stat)
		notAMount := stat.Attributes_mask&^stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
		if err != nil || notAMount || !g.Hidden && stat.Ino != g.Inode {
			return fmt.Errorf("%s changed while the sandbox was being built", g.Path)
		}
	}
	return nil
}

// checkIntact runs outside. When a file is removed or replaced there, Linux drops the mounts on it.
func checkIntact(guards []guard) error {
	for _, g := range guards {
		var stat unix.Stat_t
		if unix.Lstat(g.Path, &stat) != nil || stat.Ino != g.Inode {
			return fmt.Errorf("%s was replaced or removed from outside, so this kernel's sandbox no longer protects it. Call with `restore: true` or `reset: true` to get a new one", g.Path)
		}
	}
	return nil
}
