package main

import (
	"strconv"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// footprint runs one contender at a time, because PSS falls when processes share Python's pages.
func footprint(b *bench) {
	memory := func(start func() *rig.Client, job func(*rig.Client)) func() size {
		return func() size {
			server := start()
			defer server.Close()
			job(server)
			time.Sleep(300 * time.Millisecond) // start-up is over
			return treePSS(server)
		}
	}
	serve := func() *rig.Client { return b.serve() }
	listTools := func(server *rig.Client) { check(server.Request("tools/list", nil, &struct{}{})) }
	memory(serve, func(server *rig.Client) { runCells(server, 2) })() // compiles the Python side
	sizes := takeTurns(b.scaled(3), memory(serve, listTools), memory(serve, onePlusOne),
		memory(func() *rig.Client { return b.sdkServer() }, sdkOnePlusOne))
	atMost("memory of the tree (PSS), idle", sizes[0], 15*megabyte)
	atMost("memory of the tree (PSS) after one cell", sizes[1], 35*megabyte)
	compare("memory of the tree (PSS) after one cell", sizes[1], sdkName, sizes[2])
}

func floods(b *bench) {
	peak := func(measure string, amount size, job func(*rig.Client, size)) {
		server := b.serve()
		defer server.Close()
		job(server, amount)
		atMost("server's peak memory (RSS), "+format(amount)+" "+measure, size(rig.Process(server.Pid()).PeakRSS()), 64*megabyte)
	}
	peak("of output", size(b.scaled(250))*megabyte, printBytes)
	peak("artifact stored and read", size(b.scaled(200))*megabyte, storeAndRead)
}

const countUncompiled = `
import os, sys
ours = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "amkernel"]
assert ours
sum(not os.path.exists(module.__spec__.cached) for module in ours)`

// resting looks for work that should not happen at all.
func resting(b *bench) {
	first := b.serve()
	runCells(first, 100) // compiles the Python side
	check(first.Close())

	server := b.serve()
	runCells(server, 100)
	atMost("modules of the Python side without cached bytecode", count(must(strconv.Atoi(string(cell(server, countUncompiled).Result)))), 0)

	time.Sleep(15 * time.Second) // the state goes to disk, and one-off timers run out
	window := time.Duration(b.scaled(10)) * time.Second
	tree := rig.Tree(server.Pid())
	sleeps := rig.Sum(tree, rig.Process.Sleeps)
	time.Sleep(window)
	atMost("wake-ups of the idle tree in "+format(window), count(rig.Sum(tree, rig.Process.Sleeps)-sleeps), 0)
}
