package checkpoint

import "golang.org/x/sys/unix"

// MachineRoom uses the percentage by which the system itself judges memory pressure.
func MachineRoom() (available, total int64) {
	size, sizeErr := unix.SysctlUint64("hw.memsize")
	percent, levelErr := unix.SysctlUint32("kern.memorystatus_level")
	if sizeErr != nil || levelErr != nil {
		return 0, 0
	}
	return int64(size) / 100 * int64(percent), int64(size)
}
