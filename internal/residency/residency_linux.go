// Package residency keeps a long-lived process from holding pages that only its start needed.
package residency

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ReleaseCode unmaps the binary's code and constants, most of which a start touches once. They stay in the page
// cache, where the system can reclaim them, and those still in use come back at the next access.
func ReleaseCode() {
	self, _ := os.Readlink("/proc/self/exe")
	maps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		if strings.HasSuffix(line, " "+self+"\n") {
			var access string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err != nil || strings.Contains(access, "w") {
				start, end = 0, 0
			}
		} else if size, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			// A loader's relocations and a debugger's breakpoints are private copies, which must stay.
			if end > start && strings.TrimSpace(size) == "0 kB" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
			start, end = 0, 0
		}
	}
}
