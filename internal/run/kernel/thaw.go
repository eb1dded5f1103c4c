package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"amkernel/internal/system/files"
)

const (
	complaintRoom = 512
	complaintPoll = 20 * time.Millisecond
)

// thaw has a frozen copy write its file. A copy that cannot leaves a complaint instead, and waits for another try.
func (k *Kernel) thaw(c *checkpoint) error {
	if _, err := os.Lstat(c.path); err == nil || c.frozen == nil {
		return err
	}
	if err := k.ensureDir(filepath.Dir(c.path)); err != nil {
		return err
	}
	defer os.Remove(c.path + ".error")
	complaint, err := prepareComplaint(c.path + ".error")
	if err != nil {
		return err
	}
	defer complaint.Close()
	_ = c.frozen.Wake()
	deadline, poll := time.After(transferTimeout), time.Tick(complaintPoll)
	for {
		select {
		case <-c.frozen.Done():
			if !files.Exists(c.path) {
				return fmt.Errorf("its process ended with %v", c.frozen.Exit())
			}
			return nil
		case <-poll:
			// The copy cuts the file to the length of its text.
			text := make([]byte, complaintRoom)
			if n, _ := complaint.ReadAt(text, 0); n < complaintRoom {
				return errors.New(cmp.Or(string(text[:n]), "the snapshot could not be written"))
			}
		case <-k.aborted.c:
			return errAborted
		case <-deadline:
			return errors.Join(fmt.Errorf("it took over %v", transferTimeout), c.frozen.Kill())
		}
	}
}

// prepareComplaint takes the room for a complaint beforehand, as the likeliest one is that the disk is full.
func prepareComplaint(path string) (*os.File, error) {
	_ = os.Remove(path)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(make([]byte, complaintRoom)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
