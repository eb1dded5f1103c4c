package main

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() { register("share", "Shared kernels", sharing) }

func sharing(b *bench) {
	const share = "bench"
	b.cleanup(func() { _ = b.Command(b.amkernel, "stop", share, "--discard").Run() })
	attach := func() *rig.Client { return b.serve("--share", share) }
	attached, direct := attach(), b.serve()
	contenders := []func() time.Duration{
		backToBack(50, timed(func() { onePlusOne(attached) })),
		backToBack(50, timed(func() { onePlusOne(direct) })),
		backToBack(5, fromSpawn(attach, onePlusOne)),
	}
	takeTurns(1, contenders...)
	times := takeTurns(b.scaled(21), contenders...)
	compare("warm `1+1` through `--share`", times[0], "without", times[1])
	atMost("time that attaching adds to a warm cell", times[0]-times[1], 500*time.Microsecond)
	report("spawn to first result, with the host running", times[2])

	clients := make([]*rig.Client, 32)
	for i := range clients {
		clients[i] = attach()
	}
	calls := b.scaled(200)
	failures := make([]error, len(clients))
	wrong := make([]count, len(clients))
	elapsed := timed(func() {
		var running sync.WaitGroup
		for i, client := range clients {
			running.Go(func() { wrong[i], failures[i] = countMisrouted(client, i*calls, calls) })
		}
		running.Wait()
	})()
	check(errors.Join(failures...))
	var total count
	for _, n := range wrong {
		total += n
	}
	crowd := fmt.Sprintf("%d clients making %d calls each", len(clients), calls)
	atMost(crowd+": replies lost or misrouted", total, 0)
	report(crowd+": time a call", elapsed/time.Duration(len(clients)*calls))
}

// countMisrouted has a client evaluate numbers that no other does, under the same request ids as all the others.
func countMisrouted(client *rig.Client, first, calls int) (wrong count, err error) {
	for n := first; n < first+calls; n++ {
		code := strconv.Itoa(n)
		got, err := client.Complete(rig.Object{"code": code})
		if err != nil {
			return wrong, err
		}
		if string(got.Result) != code || len(got.Earlier) > 0 {
			wrong++
		}
	}
	return wrong, nil
}
