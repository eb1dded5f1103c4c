package kernel

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"amkernel/internal/system/files"
)

// linkOrCopy makes the file at from appear at to, whole or not at all. A cell can write to its state directory,
// so anything but a regular file is refused rather than followed.
func linkOrCopy(from, to string) error {
	seen, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !seen.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	draft := to + ".draft"
	_ = os.Remove(draft)
	defer os.Remove(draft)
	opened, err := source.Stat()
	if err != nil || !os.SameFile(seen, opened) {
		return errors.Join(fmt.Errorf("%s changed while it was opened", from), err)
	}
	if os.Link(from, draft) != nil {
		err = copyInto(draft, source)
	} else if linked, statErr := os.Lstat(draft); statErr != nil || !os.SameFile(seen, linked) {
		err = fmt.Errorf("%s changed while it was linked", from)
	}
	if err != nil {
		return err
	}
	_ = source.Close() // Windows does not rename an open file, under any of its names
	return os.Rename(draft, to)
}

func copyInto(path string, source io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

// keepDurably is linkOrCopy for a file that has to survive a power cut.
func keepDurably(from, to string) error {
	if err := linkOrCopy(from, to); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer files.SyncDir(filepath.Dir(to))
	return errors.Join(file.Sync(), file.Close())
}
