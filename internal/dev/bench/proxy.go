package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"amkernel/internal/dev/harness/rig"
	"amkernel/internal/proxy"
)

func init() {
	register("proxy", "`amkernel proxy`", func(b *bench) {
		proxying(b, "server-everything", rig.Object{"name": "echo", "arguments": rig.Object{"message": "hello"}})
		proxying(b, "server-memory", rig.Object{"name": "read_graph", "arguments": rig.Object{}})
	})
}

func proxying(b *bench, name string, callParams rig.Object) {
	modules := os.Getenv("TEST_NODE_MODULES")
	if modules == "" {
		check(errors.New("set TEST_NODE_MODULES to the node_modules of testdata/clients"))
	}
	script := must(filepath.Abs(filepath.Join(modules, "@modelcontextprotocol", name, "dist", "index.js")))
	stateDir := filepath.Join(b.Root, name)
	bare := func() *rig.Client { return b.connect(b.Command("node", script)) }
	behind := func(flags ...string) *rig.Client {
		fixed := []string{"proxy", "--name", name, "--state-dir", stateDir}
		return b.connect(b.Command(b.amkernel, slices.Concat(fixed, flags, []string{"--", "node", script})...))
	}
	proxied := func() *rig.Client { return behind() }
	list := func(server *rig.Client) { check(server.Request("tools/list", nil, &struct{}{})) }
	call := func(server *rig.Client) {
		var reply rig.Reply
		check(server.Request("tools/call", callParams, &reply))
		expect("isError", reply.IsError, false)
	}
	bareName := "bare " + name

	starts := []func() time.Duration{fromSpawn(proxied, list), fromSpawn(bare, list)}
	takeTurns(1, starts...) // the cold run
	times := takeTurns(b.scaled(11), backToBack(3, starts[0]), starts[1])
	faster("spawn to `tools/list` reply, cached", times[0], bareName, times[1], 20)

	ours, theirs := proxied(), bare()
	list(ours)
	list(theirs)
	awake := treePSS(theirs)
	memory := func(when string, server *rig.Client) {
		expect("the number of processes "+when, len(rig.Tree(server.Pid())), 1)
		down := treePSS(server)
		printBeside("memory (PSS) "+when, down, bareName, awake, digits(ratio(down, awake))+"×", "at most 15 MB", verdict(down <= 15*megabyte))
	}
	memory("before the child has started", ours)

	calls := []func() time.Duration{backToBack(100, timed(func() { call(ours) })), backToBack(100, timed(func() { call(theirs) }))}
	takeTurns(b.scaled(20), calls...) // lets Node compile
	times = takeTurns(b.scaled(31), calls...)
	compare("tool call", times[0], bareName, times[1])
	atMost("added to a call of "+name, max(0, times[0]-times[1]), 200*time.Microsecond)
	check(ours.Close())

	ended := behind("--profile", "restartable", "--idle-seconds", "0.5")
	for range b.scaled(1000) {
		call(ended)
	}
	awaitRest(stateDir, func(s proxy.Status) bool { return s.State == proxy.Down && s.Processes == 0 })
	memory("after the idle child was ended", ended)
	check(ended.Close())

	resting := behind("--idle-seconds", "0.02")
	for range b.scaled(1000) {
		call(resting)
	}
	afterPause := func(server *rig.Client) func() time.Duration {
		return func() time.Duration {
			awaitRest(stateDir, func(s proxy.Status) bool { return s.State == proxy.Paused })
			return timed(func() { call(server) })()
		}
	}
	times = takeTurns(b.scaled(15), afterPause(resting), afterPause(theirs))
	printBeside("resume, with the call that asks for it", times[0], bareName+", the call alone", times[1],
		digits(ratio(times[0], times[1]))+"×", "at most 10 ms", verdict(times[0] <= 10*time.Millisecond))
	check(errors.Join(resting.Close(), theirs.Close()))
}

// awaitRest outwaits the status record's delay first, so that it does not see the previous rest.
func awaitRest(stateDir string, rests func(proxy.Status) bool) {
	for range 20 {
		time.Sleep(300 * time.Millisecond)
		if all := must(proxy.List(stateDir)); len(all) == 1 && rests(all[0]) {
			return
		}
	}
	check(errors.New("the proxy did not rest its child"))
}
