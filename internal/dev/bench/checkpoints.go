package main

import (
	"fmt"
	"strconv"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() {
	register("checkpoints", "Checkpoints and restore", func(b *bench) {
		for _, megabytes := range []int{10, 100, 1000} {
			state := size(b.scaled(megabytes)) * megabyte
			check(b.within(func(b *bench) { checkpointOverhead(b, state) }))
			check(b.within(func(b *bench) { restoring(b, state) }))
		}
	})
}

const (
	stateImports   = "import numpy as np, pandas as pd\n"
	uncheckpointed = "`--checkpoint off`"
)

// makeState is a cell that fills that much memory: half an array, half a data frame.
func makeState(state size) string {
	return stateImports + fmt.Sprintf("a = np.arange(%d.0)\ndf = pd.DataFrame({'k': np.arange(%[2]d), 'v': np.arange(%[2]d.0)})\n", state/16, state/32)
}

func checkpointOverhead(b *bench, state size) {
	auto, off := b.serve(), b.serve("--checkpoint", "off")
	cell(auto, makeState(state))
	cell(off, makeState(state))
	spaced := func(server *rig.Client, code string) func() time.Duration {
		return func() time.Duration {
			time.Sleep(100 * time.Millisecond) // so that a checkpoint is due
			return timed(func() { cell(server, code) })()
		}
	}
	times := takeTurns(b.scaled(11), spaced(auto, "1+1"), spaced(off, "1+1"))
	compare(format(state)+" kernel: `1+1` after a pause", times[0], uncheckpointed, times[1])

	// The worst case for a copy. The budget bounds the total, so this adds up instead of taking medians.
	const rewrite = "for _ in range(4): a += 1"
	var with, without time.Duration
	totals := []int{b.scaled(60)}
	if state > 512*megabyte {
		totals = append(totals, b.scaled(240)) // long enough to make up for the first copy
	}
	cells := 0
	for _, total := range totals {
		for ; cells < total; cells++ {
			with += spaced(auto, rewrite)()
			without += spaced(off, rewrite)()
		}
		compare(fmt.Sprintf("%s kernel: %d cells that each rewrite half of it", format(state), total), with, uncheckpointed, without)
	}
}

// restoring compares with a new Python that imports the same libraries, and a pickle written to a file and read back.
func restoring(b *bench, state size) {
	server := b.serve("--checkpoint", "always")
	cell(server, makeState(state))
	const roundTrip = `
import os, pickle, time
start = time.perf_counter_ns()
with open("state.pickle", "wb") as file: pickle.dump((a, df), file, 5)
with open("state.pickle", "rb") as file: copy = pickle.load(file)
print(time.perf_counter_ns() - start, end="ns")
os.remove("state.pickle")`
	times := takeTurns(b.scaled(5),
		func() time.Duration {
			cell(server, "a[0] += 1") // so that every restore has a new checkpoint to write
			expect("the status", must(server.Call(rig.Object{"code": "import os; os._exit(1)"})).Cell.Status, "kernel_killed")
			return timed(func() {
				restored := must(server.Complete(rig.Object{"code": "len(a) + len(df)", "restore": true}))
				expect("the rows", string(restored.Result), strconv.Itoa(int(state/16+state/32)))
			})()
		},
		func() time.Duration {
			imports := timed(func() { b.plainPython(stateImports + "import os; os._exit(0)") })()
			return imports + must(time.ParseDuration(b.plainPython(makeState(state)+roundTrip)))
		})
	atMostTimes(format(state)+" kernel: restore after a crash", times[0], "pickle round trip plus imports", times[1], 2)
}
