package main

import (
	"fmt"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() {
	register("sandbox", "Sandbox and memory limit", func(b *bench) {
		confining(b, "`--sandbox workspace`", "--sandbox", "workspace")
		confining(b, "`--max-memory 4GiB`", "--max-memory", "4GiB")
	})
}

// confining sets a server with flags beside one without.
func confining(b *bench, name string, flags ...string) {
	const other = "without"
	guarded, plain := func() *rig.Client { return b.serve(flags...) }, func() *rig.Client { return b.serve() }
	for _, start := range []struct {
		measure string
		job     func(*rig.Client)
	}{{"spawn to `initialize` reply", func(*rig.Client) {}}, {"spawn to first result", onePlusOne}} {
		contenders := []func() time.Duration{fromSpawn(guarded, start.job), fromSpawn(plain, start.job)}
		takeTurns(1, contenders...)
		times := takeTurns(b.scaled(21), contenders...)
		compare(name+": "+start.measure, times[0], other, times[1])
	}

	memory := func(start func() *rig.Client) size {
		server := start()
		defer server.Close()
		onePlusOne(server)
		return treePSS(server)
	}
	compare(name+": memory of the tree (PSS) after one cell", memory(guarded), other, memory(plain))

	ours, theirs := guarded(), plain()
	defer ours.Close()
	defer theirs.Close()
	inCell := func(measure, code string, repeats int) {
		run := func(server *rig.Client) func() time.Duration {
			return backToBack(repeats, timed(func() { cell(server, code) }))
		}
		takeTurns(1, run(ours), run(theirs))
		times := takeTurns(b.scaled(11), run(ours), run(theirs))
		compare(name+": "+measure, times[0], other, times[1])
	}
	inCell("warm `1+1`", "1+1", 50)
	opens := b.scaled(20_000)
	inCell("a cell that opens a file "+format(count(opens))+" times",
		fmt.Sprintf("import os\nfor _ in range(%d): os.close(os.open('file', os.O_CREAT | os.O_RDWR))", opens), 1)
}
