package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// A setup is a way to run the server. Each saves the namespace in another way.
type setup struct {
	flags    []string
	pause    time.Duration // the longest between two cells, which is when saves happen
	shared   bool
	children bool // cells start processes, which would prevent the other setups' saves
}

var setups = []setup{
	{flags: []string{"--checkpoint", "always"}, children: true},
	{flags: []string{"--checkpoint", "save"}, children: true, pause: 20 * time.Millisecond},
	{flags: []string{"--idle-hibernate", "0.01"}, pause: 40 * time.Millisecond},
	{flags: shared, shared: true},
}

// ledger lists the cells whose memory write and audit records must outlast any kill.
type ledger struct {
	sent         int
	acknowledged []int
}

// A trial is one server at work, one kill, and the recovery.
type trial struct {
	*soak
	*ledger
	setup
	server  *rig.Client
	held    int  // the latest cell that the namespace must remember; 0 once its loss was reported
	dead    bool // as the last reply said
	victim  string
	cleanUp time.Duration
	history []string
}

const trialCell = `import amkernel, subprocess
found = [globals().get("latest", 0), amkernel.memory.get("latest", 0)]
latest = amkernel.memory["latest"] = %d
rows = globals().get("rows") or [str(i) for i in range(20_000)]
%s
found`

func (t *trial) run() error {
	if err := t.start(); err != nil {
		return err
	}
	// Counting calls first spreads the kills alike on fast and slow machines.
	for range t.random.IntN(6) {
		if err := cmp.Or(t.work()); err != nil {
			return err
		}
	}
	killed, server, choice := make(chan string, 1), rig.Process(t.server.Pid()), t.random.Uint32()
	time.AfterFunc(time.Duration(t.random.Int64N(int64(100*time.Millisecond))), func() { killed <- killOne(server, choice) })
	var broken, err error
	for len(killed) == 0 && broken == nil && err == nil {
		broken, err = t.work()
	}
	switch t.victim = <-killed; {
	case err != nil:
		return err
	case t.victim == "server":
		err = t.restart()
	case broken != nil:
		return fmt.Errorf("the server went too: %w", broken)
	}
	if err = cmp.Or(err, t.recover()); err != nil {
		return err
	}
	if err = t.server.Close(); err == nil && t.shared {
		err = t.stopHost()
	}
	return cmp.Or(err, t.awaitCleanUp())
}

func (t *trial) start() (err error) {
	t.server, err = t.serve(slices.Concat(t.flags, []string{"--audit", "--agent", "soak"})...)
	return err
}

// restart replaces a killed server. Only a shared kernel outlives it.
func (t *trial) restart() error {
	_ = t.server.Close() // reports the signal
	if !t.shared {
		t.held, t.dead = 0, false
		if err := t.awaitCleanUp(); err != nil {
			return err
		}
	}
	return t.start()
}

func (t *trial) awaitCleanUp() error {
	began := time.Now()
	err := t.awaitNothingLeft()
	t.cleanUp = max(t.cleanUp, time.Since(began))
	return err
}

// recover allows one call to learn of the kill and one to find the kernel dead; then cells must work.
func (t *trial) recover() error {
	before := len(t.acknowledged)
	for range 3 {
		if broken, err := t.call(rig.Object{"reset": t.dead}, ""); cmp.Or(broken, err) != nil || len(t.acknowledged) > before {
			return cmp.Or(broken, err)
		}
	}
	return fmt.Errorf("no cell completes after the kill")
}

// work runs one random cell. It tells a broken connection from a broken promise.
func (t *trial) work() (broken, err error) {
	time.Sleep(time.Duration(t.random.Int64N(int64(t.pause) + 1)))
	arguments, extra := rig.Object{}, ""
	switch n := t.random.IntN(20); {
	case n < 2 && t.shared:
		_, failure := t.tell("stop", "soak") // saves, unless the kill gets there first
		t.history = append(t.history, fmt.Sprint("stop: ", failure))
	case n < 2 || t.dead:
		arguments["restore"] = true
	case n < 6:
		extra = "print('x' * 500_000)"
	case n < 8 && t.children:
		extra = "subprocess.Popen(['sleep', '600'])"
	}
	return t.call(arguments, extra)
}

func (t *trial) call(arguments rig.Object, extra string) (broken, err error) {
	t.sent++
	arguments["code"], arguments["title"] = fmt.Sprintf(trialCell, t.sent, extra), title(t.sent)
	reply, broken := t.server.Call(arguments)
	if broken != nil {
		return broken, nil
	}
	t.history = append(t.history, fmt.Sprintf("%d %s", t.sent, outcome(reply)))
	t.dead = reply.Cell.KernelState == "dead" || t.dead && reply.IsError
	if reportsLoss(reply) || arguments["reset"] == true {
		t.held = 0
	}
	switch outcome(reply) {
	case "completed":
		err = t.acknowledge(reply.Cell)
	case "refused", "RestoreError", "KernelCrashed", "KernelKilled", "KernelStartError", "KernelUnavailable":
	default:
		err = fmt.Errorf("an outcome that no kill explains")
	}
	if err != nil {
		err = fmt.Errorf("%w: %.2000s", err, reply.Text())
	}
	return nil, err
}

func reportsLoss(reply rig.Reply) bool {
	notices := strings.Join(reply.Cell.Notices, " ")
	return reply.Cell.KernelState == "dead" || reply.Cell.Restored != nil ||
		strings.Contains(notices, "was lost") || strings.Contains(notices, "could not save")
}

// acknowledge checks what a completed cell found in the namespace and in memory, and books the cell.
func (t *trial) acknowledge(cell rig.Cell) error {
	var found [2]int
	if err := json.Unmarshal(cell.Result, &found); err != nil {
		return err
	}
	if found[0] < t.held {
		return fmt.Errorf("the state of cell %d was lost without a word", t.held)
	}
	if n := len(t.acknowledged); n > 0 && found[1] < t.acknowledged[n-1] {
		return fmt.Errorf("the memory write of cell %d is gone", t.acknowledged[n-1])
	}
	t.held, t.acknowledged = t.sent, append(t.acknowledged, t.sent)
	return nil
}
