package main

import (
	"fmt"
	"strings"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() { register("scaling", "Ten times the job", scaling) }

// linear is ten times, and a tenth more for noise: a purely linear cost lands on either side of 10.
const linear = 11

func scaling(b *bench) {
	grow(b, "code", size(b.scaled(10_000)), runLongCode)
	grow(b, "output", size(b.scaled(10_000_000)), printBytes)
	grow(b, "artifact, stored and read", size(b.scaled(10_000_000)), storeAndRead)
	grow(b, "cells", count(b.scaled(1000)), runCells)
}

// grow runs a job at its usual size and at ten times that, each time in a new, warm kernel.
func grow[Q quantity](b *bench, name string, usual Q, job func(*rig.Client, Q)) {
	peaks := map[Q][]size{}
	at := func(amount Q) func() time.Duration {
		return func() time.Duration {
			server := b.serve()
			defer server.Close()
			onePlusOne(server)
			elapsed := timed(func() { job(server, amount) })()
			peaks[amount] = append(peaks[amount], size(rig.Sum(rig.Tree(server.Pid()), rig.Process.PeakRSS)))
			return elapsed
		}
	}
	large := 10 * usual
	times := takeTurns(b.scaled(3), at(large), at(usual))
	measure := name + ", " + format(large)
	atMostTimes(measure+": time", times[0], format(usual), times[1], linear)
	atMostTimes(measure+": peak memory of the tree", median(peaks[large]), format(usual), median(peaks[usual]), linear)
}

func runLongCode(server *rig.Client, amount size) {
	const line = "total = total + len('a line of code')\n"
	cell(server, "total = 0\n"+strings.Repeat(line, int(amount)/len(line)))
}

func printBytes(server *rig.Client, amount size) {
	output := cell(server, fmt.Sprintf("for i in range(%d): print('x' * 999)", amount/1000)).Output
	expect("the output's size", size(output.TotalBytes), amount)
}

func storeAndRead(server *rig.Client, amount size) {
	stored := cell(server, fmt.Sprintf("import os\nartifact('noise.bin', os.urandom(1000) * %d)", amount/1000)).Artifacts
	expect("the number of artifacts", len(stored), 1)
	expect("the artifact's size", size(stored[0].Size), amount)
	check(server.ReadBack(stored[0]))
}

func runCells(server *rig.Client, cells count) {
	for i := range cells {
		cell(server, fmt.Sprintf("x = %d\nprint(x)", i))
	}
}
