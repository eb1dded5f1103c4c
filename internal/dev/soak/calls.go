package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// A call is one random call, and what may come of it.
type call struct {
	id        int64 // of the request; the cell prints it, journals it and ends in it
	arguments rig.Object
	body      string   // what the cell does between its journal entry and its value
	flood     int      // bytes that the body prints
	allowed   []string // outcomes, unless a later call cuts the cell short
	collects  bool     // has no code

	cancelAfter time.Duration // 0: never
	endless     bool          // only its cancellation ends it

	answered chan struct{}
	reply    *rig.Reply // set before answered is closed
}

// The namespace holds the id of the last cell that ran in it. One call into C both journals a cell
// and stores its id, so no interrupt can fall between the two.
const cellTemplate = `import collections, os, sys, time
last = globals().setdefault("last", collections.deque([(0, 0)], 1))
execution = sys._getframe().f_code.co_filename[6:-1]
with open(%[1]q, "ab", 0) as journal:
    last.extend(zip([%[2]d], map(journal.write, [f"%[2]d {last[0][0]} {execution}\n".encode()])))
del journal
print(%[2]d)
%[3]s
%[2]d`

func plainCall() *call {
	return &call{arguments: rig.Object{"timeout": patience.Seconds()}, allowed: []string{"completed"}, answered: make(chan struct{})}
}

// randomCall picks a call. In a kernel that others use too, it leaves their cells and state alone.
func randomCall(random *rand.Rand, alone bool) *call {
	c := plainCall()
	// Cells, timeouts, waits and cancellations all last about as long, so that they race.
	moment := func() time.Duration { return time.Duration(1 + random.Int64N(int64(4*time.Millisecond))) }
	nap := fmt.Sprintf("time.sleep(%f)", moment().Seconds())
	cancel := func() { c.cancelAfter, c.allowed = moment(), append(c.allowed, "KeyboardInterrupt") }

	switch n := random.IntN(1000); {
	case n < 50:
		c.body, c.allowed = "raise ValueError", []string{"ValueError"}
	case n < 90:
		c.body, c.arguments["timeout"], c.allowed = nap, moment().Seconds(), []string{"completed", "TimeoutError"}
	case n < 100:
		c.body, c.arguments["timeout"], c.allowed = "while True: pass", moment().Seconds(), []string{"TimeoutError"}
	case n < 150:
		c.body, c.arguments["wait"], c.allowed = nap, 2*moment().Seconds(), []string{"completed", "running", "refused"}
		if n < 110 {
			cancel()
		}
	case n < 190:
		c.body = nap
		cancel()
	case n < 200:
		c.body, c.endless, c.allowed = "while True: time.sleep(0.01)", true, nil
		c.cancelAfter = moment()
	case n < 205:
		c.flood = 1000 * (1 + random.IntN(2000))
		c.body = fmt.Sprintf("for i in range(%d): print('x' * 999)", c.flood/1000)
	case n < 220:
		c.collects = true
	case n < 235 && alone:
		c.arguments["interrupt"] = true
	case n < 237 && alone:
		c.body, c.allowed = "os._exit(3)", []string{"KernelCrashed"}
	case n < 242 && alone:
		c.replaceKernel(random)
		if random.IntN(5) == 0 {
			cancel()
			c.cancelAfter *= 20
		}
	}
	return c
}

func (c *call) replaceKernel(random *rand.Rand) {
	if random.IntN(2) == 0 {
		c.arguments["reset"] = true
	} else {
		c.arguments["restore"], c.allowed = true, append(c.allowed, "refused", "RestoreError")
	}
}

func (c *call) has(argument string) bool { return c.arguments[argument] != nil }

func (c *call) replacesKernel() bool { return c.has("reset") || c.has("restore") }

// address gives the call its id, kernel and code.
func (c *call) address(id int64, kernel, journal string) {
	c.id, c.arguments["kernel"], c.arguments["code"] = id, kernel, ""
	if !c.collects {
		c.arguments["code"] = fmt.Sprintf(cellTemplate, journal, id, c.body)
	}
}

// answer returns the reply, or nil if there is none yet.
func (c *call) answer() *rig.Reply {
	select {
	case <-c.answered:
		return c.reply
	default:
		return nil
	}
}

func (c *call) String() string {
	text := fmt.Sprintf("%d %q", c.id, c.body)
	for _, name := range []string{"wait", "timeout", "interrupt", "reset", "restore"} {
		if c.has(name) {
			text += fmt.Sprintf(" %s=%v", name, c.arguments[name])
		}
	}
	if c.collects {
		text += " without code"
	}
	if c.cancelAfter > 0 {
		text += fmt.Sprint(" cancelled after ", c.cancelAfter)
	}
	if reply := c.answer(); reply != nil {
		text += fmt.Sprintf(" → %s, execution %d", outcome(*reply), reply.Cell.ExecutionCount)
	}
	return text
}

// checkOutput checks that a reply holds what its own cell printed: all of it if the cell completed.
func (c *call) checkOutput(cell rig.Cell) error {
	first := fmt.Sprintln(c.id)
	rest, whole := strings.CutPrefix(cell.Stdout, first)
	switch {
	case cell.Stderr != "", !whole && !strings.HasPrefix(first, cell.Stdout), whole && c.flood == 0 && rest != "":
		return fmt.Errorf("foreign output: %.200q, %.200q", cell.Stdout, cell.Stderr)
	case cell.Status == "completed" && (cell.Output.TotalBytes != int64(len(first)+c.flood) || string(cell.Result) != fmt.Sprint(c.id)):
		return fmt.Errorf("completed with %d bytes of output and the value %s", cell.Output.TotalBytes, cell.Result)
	}
	return nil
}
