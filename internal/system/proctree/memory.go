package proctree

import "time"

// fastestGrowth is about what a few cores can touch in a second, in bytes.
const fastestGrowth = 4 << 30

// nextMemoryCheck is the pause after a check that found headroom bytes to
// spare and took cost. The limit has to be polled: only a cgroup would announce
// it, and an ordinary user may not have one to give.
func nextMemoryCheck(headroom int64, cost time.Duration) time.Duration {
	untilFull := time.Duration(min(float64(headroom)/fastestGrowth, 1) * float64(time.Second))
	return max(untilFull, min(10*cost, time.Second), 10*time.Millisecond)
}
