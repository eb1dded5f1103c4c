//go:build unix

package harness

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// Alive reports whether a process exists and is no zombie.
func Alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
	}
	return syscall.Kill(pid, 0) == nil
}
