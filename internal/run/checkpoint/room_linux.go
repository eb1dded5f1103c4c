package checkpoint

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// MachineRoom measures the machine, or whichever of this process's control groups has less left.
func MachineRoom() (available, total int64) {
	machine := words("/proc/meminfo")
	available, total = after(machine, "MemAvailable:")<<10, after(machine, "MemTotal:")<<10
	for _, membership := range words("/proc/self/cgroup") {
		group, unified := strings.CutPrefix(membership, "0::/")
		for ; unified; group, unified = path.Dir(group), group != "." {
			folder := path.Join("/sys/fs/cgroup", group)
			limit := number(words(folder + "/memory.max"))
			if limit == 0 {
				continue
			}
			left := limit - number(words(folder+"/memory.current")) + after(words(folder+"/memory.stat"), "inactive_file")
			if left < available {
				available, total = left, min(limit, total)
			}
		}
	}
	return available, total
}

func words(file string) []string {
	text, _ := os.ReadFile(file)
	return strings.Fields(string(text))
}

func after(words []string, label string) int64 {
	return number(words[slices.Index(words, label)+1:])
}

func number(words []string) (n int64) {
	if len(words) > 0 {
		n, _ = strconv.ParseInt(words[0], 10, 64)
	}
	return n
}
