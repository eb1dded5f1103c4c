package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() { register("history", "History", historySection) }

// flat allows for noise in a figure that should not grow at all.
const flat = 1.25

func historySection(b *bench) {
	few, many := b.scaled(1000), b.scaled(10_000)
	compareHistories(b, fmt.Sprintf("%d cells", many), b.past("long", 1, many), fmt.Sprintf("%d cells", few), b.past("short", 1, few))
	few, many = b.scaled(10), b.scaled(100)
	compareHistories(b, fmt.Sprintf("%d sessions", many), b.past("many", many, 10), fmt.Sprintf("%d sessions", few), b.past("few", few, 10))

	warm := func(keep string) func() time.Duration {
		server := b.serve("--keep", keep, "--checkpoint", "off")
		return backToBack(b.scaled(200), timed(func() { cell(server, "x = 1") }))
	}
	times := takeTurns(b.scaled(10), warm("cells"), warm("nothing"))
	compare("a warm cell, with `--keep cells`", times[0], "`--keep nothing`", times[1])
}

// past fills a data directory with ended sessions, and returns the flags of a server that uses it.
func (b *bench) past(name string, sessions, cells int) []string {
	flags := []string{"--data-dir", filepath.Join(b.Root, name)}
	for range sessions {
		server := b.serve(flags...)
		runCells(server, count(cells))
		check(server.Close())
	}
	return flags
}

func compareHistories(b *bench, largeName string, large []string, smallName string, small []string) {
	// A cell that only looks adds no earlier session for the next round.
	firstResult := func(flags []string) func() time.Duration {
		return func() time.Duration {
			var server *rig.Client
			elapsed := timed(func() {
				server = b.serve(flags...)
				notices := must(server.Complete(rig.Object{"code": "amkernel.history()"})).Notices
				expect("whether the first result tells of the past", strings.Contains(strings.Join(notices, ""), "An earlier session"), true)
			})()
			check(server.Close())
			return elapsed
		}
	}
	listing := func(flags []string) func() time.Duration {
		server := b.serve(flags...)
		must(server.Complete(rig.Object{"code": "", "restore": true, "checkpoint": "previous"}))
		return timed(func() {
			expect("whether %history lists cells", strings.Contains(cell(server, "%history").Stdout, "print(x)"), true)
		})
	}
	times := takeTurns(b.scaled(20), firstResult(large), firstResult(small))
	atMostTimes("first result after "+largeName, times[0], smallName, times[1], flat)
	times = takeTurns(b.scaled(50), listing(large), listing(small))
	atMostTimes("`%history` with "+largeName, times[0], smallName, times[1], flat)
}
