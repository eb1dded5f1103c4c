package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() {
	register("core", "Beside the peers", func(b *bench) {
		for _, part := range []func(*bench){starting, roundTrips, printing, computing, footprint, floods, resting} {
			check(b.within(part))
		}
	})
}

const (
	ipykernelName = "ipykernel"
	sdkName       = "Python SDK server"
	plainName     = "plain Python"
	emptyName     = "`python -c pass`"
)

func onePlusOne(server *rig.Client) { expect("1+1", string(cell(server, "1+1").Result), "2") }

// fromSpawn times a server's start and first job, but not its exit.
func fromSpawn(start func() *rig.Client, job func(*rig.Client)) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		server := start()
		defer server.Close()
		job(server)
		return time.Since(began)
	}
}

func starting(b *bench) {
	jupyter, server := b.jupyter(), b.serve()
	serve, nothing := func() *rig.Client { return b.serve() }, func(*rig.Client) {}
	activating := func() *rig.Client {
		cmd := b.Command(b.amkernel, "serve", "--python", b.python)
		cmd.Env = append(slices.Clip(cmd.Env), "CONDA_SHLVL=")
		return b.connect(cmd)
	}
	reset := timed(func() { must(server.Complete(rig.Object{"code": "1+1", "reset": true})) })
	contenders := []func() time.Duration{
		backToBack(5, fromSpawn(serve, nothing)),
		backToBack(5, fromSpawn(serve, onePlusOne)),
		backToBack(5, reset),
		backToBack(5, timed(func() { b.plainPython("pass") })),
		fromSpawn(func() *rig.Client { return b.sdkServer() }, nothing),
		jupyter.start,
		jupyter.restart,
		backToBack(5, fromSpawn(activating, onePlusOne)),
	}
	takeTurns(1, contenders...) // fills the file and bytecode caches
	times := takeTurns(b.scaled(7), contenders...)
	handshake, first, afterReset, empty := times[0], times[1], times[2], times[3]
	faster("spawn to `initialize` reply", handshake, sdkName, times[4], 75)
	atMostTimes("spawn to first result", first, emptyName, empty, 3)
	faster("spawn to first result", first, ipykernelName, times[5], 0)
	compare("the same, with this conda environment's activation scripts", times[7], "without", first)
	atMostTimes("`reset` to result", afterReset, emptyName, empty, 3)
	faster("`reset` to result", afterReset, ipykernelName, times[6], 0)
}

func roundTrips(b *bench) {
	jupyter, server, sdk, bareSDK := b.jupyter(), b.serve(), b.sdkServer(), b.sdkServer("bare")
	jupyter.start()
	contenders := []func() time.Duration{
		timed(func() { onePlusOne(server) }),
		func() time.Duration { return jupyter.run("1+1", len("2")) },
		timed(func() { sdkOnePlusOne(sdk) }),
		timed(func() { sdkOnePlusOne(bareSDK) }),
	}
	var bursts, rested []func() time.Duration
	for _, contender := range contenders {
		bursts = append(bursts, backToBack(50, contender))
		rested = append(rested, func() time.Duration { time.Sleep(time.Second); return contender() })
	}
	takeTurns(1, bursts...)
	times := takeTurns(b.scaled(11), bursts...)
	faster("warm `1+1`, back to back", times[0], ipykernelName, times[1], 12)
	faster("warm `1+1`, back to back", times[0], sdkName, times[2], 5)
	faster("warm `1+1`, back to back", times[0], sdkName+" without its logging and output schema", times[3], 0)
	times = takeTurns(b.scaled(7), rested[:3]...)
	faster("warm `1+1` after a 1 s pause", times[0], ipykernelName, times[1], 0)
	faster("warm `1+1` after a 1 s pause", times[0], sdkName, times[2], 0)
}

func printing(b *bench) {
	jupyter, server := b.jupyter(), b.serve()
	jupyter.start()
	onePlusOne(server)
	lines := b.scaled(1_000_000)
	code := fmt.Sprintf("for i in range(%d): print('row', i)", lines)
	printed := len(b.plainPython(code))
	times := takeTurns(b.scaled(3),
		timed(func() { expect("the output's size", cell(server, code).Output.TotalBytes, int64(printed)) }),
		func() time.Duration { return jupyter.run(code, printed) },
		timed(func() {
			plain := b.Command(b.python, "-c", code)
			plain.Stdout = io.Discard // through a pipe
			check(plain.Run())
		}))
	measure := format(count(lines)) + " printed lines"
	faster(measure, times[0], ipykernelName, times[1], 5)
	atMostTimes(measure, times[0], plainName+" to a pipe", times[2], 4)
}

// computing gives every turn a new process, as one process's memory layout can be worth a few percent.
func computing(b *bench) {
	loop := fmt.Sprintf("total = 0\nfor i in range(%d): total += i * i %% 7\n", b.scaled(3_000_000))
	times := takeTurns(b.scaled(15),
		func() time.Duration {
			server := b.serve()
			defer server.Close()
			onePlusOne(server)
			return timed(func() { cell(server, loop) })()
		},
		func() time.Duration {
			elapsed := b.plainPython("import time\nstart = time.perf_counter_ns()\n" + loop + "print(time.perf_counter_ns() - start, end='ns')")
			return must(time.ParseDuration(elapsed))
		})
	atMostTimes("CPU-bound cell", times[0], plainName+", the loop alone", times[1], 1.03)
}
