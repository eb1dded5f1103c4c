package main

import (
	"slices"
	"time"
)

// takeTurns runs every contender once a round and returns their medians, so that a change in the
// machine's speed hits all alike. Each round starts with another contender. Warm them up first.
func takeTurns[Q quantity](rounds int, contenders ...func() Q) []Q {
	samples := make([][]Q, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			samples[i] = append(samples[i], contenders[i]())
		}
	}
	medians := make([]Q, len(contenders))
	for i := range medians {
		medians[i] = median(samples[i])
	}
	return medians
}

// backToBack makes one turn the median of n runs, for jobs so short that a cold cache would show.
func backToBack[Q quantity](n int, contender func() Q) func() Q {
	return func() Q { return takeTurns(n, contender)[0] }
}

func median[Q quantity](samples []Q) Q {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// timed turns a job into a contender.
func timed(job func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		job()
		return time.Since(start)
	}
}
