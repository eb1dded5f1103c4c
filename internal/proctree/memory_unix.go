//go:build unix

package proctree

import (
	"time"

	"golang.org/x/sys/unix"
)

// fastestGrowth is about what a few cores can touch in a second, in bytes.
const fastestGrowth = 4 << 30

// checkMemory kills a tree that is past its limit, and says when to look
// again. It has to poll: only a cgroup would announce the limit, and an
// ordinary user may not have one to give.
func (k *keeper) checkMemory() <-chan time.Time {
	began := time.Now()
	members, _ := k.members()
	if k.leaderGone && len(members) == 0 {
		return nil
	}
	used := residentBytes(members, k.maxMemory)
	if used > k.maxMemory {
		k.overMemory = true
		_ = k.signalTree(unix.SIGKILL)
	}
	untilFull := time.Duration(min(float64(k.maxMemory-used)/fastestGrowth, 1) * float64(time.Second))
	affordable := min(10*time.Since(began), time.Second)
	return time.After(max(untilFull, affordable, 10*time.Millisecond))
}
