package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

// A lane is one client's stream of calls to one kernel.
type lane struct {
	session *session
	kernel  string
	alone   bool // no other lane uses the kernel
	random  *rand.Rand
	nextID  int64 // lanes count in ranges of their own
	model   *model

	journal *os.File
	unread  *bufio.Reader
	partial string // a line that another lane's cell is still writing
	latest  int64  // the last cell in the journal so far
	tally   map[string]int
}

// idRange keeps lanes' ids apart.
const idRange = 1_000_000_000

// round pipelines a few random calls and a plain one, whose reply shows that all have ended.
func (l *lane) round() (int, error) {
	calls := make([]*call, l.random.IntN(12))
	for i := range calls {
		calls[i] = randomCall(l.random, l.alone)
	}
	// This draws the same numbers whatever the kernel's state, so that a seed gives the same calls.
	revival := plainCall()
	revival.replaceKernel(l.random)
	if !slices.ContainsFunc(l.model.possible, func(s state) bool { return !s.dead }) {
		calls = slices.Insert(calls, 0, revival)
	}
	calls = append(calls, plainCall())
	if err := l.exchange(calls); err != nil {
		return 0, l.explain(err, calls, nil)
	}
	journal, err := l.newEntries()
	if err == nil {
		err = l.model.checkRound(calls, journal)
	}
	if err != nil {
		return 0, l.explain(err, calls, journal)
	}
	l.count(calls)
	return len(journal), nil
}

func (l *lane) exchange(calls []*call) error {
	for _, c := range calls {
		l.nextID++
		c.address(l.nextID, l.kernel, l.journal.Name())
		if err := l.session.start(c); err != nil {
			return err
		}
	}
	for _, c := range calls {
		if c.cancelAfter == 0 {
			if err := l.session.await(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// newEntries returns what this lane's cells have journalled since the last round.
func (l *lane) newEntries() (own []entry, err error) {
	for {
		text, end := l.unread.ReadString('\n')
		if l.partial += text; end != nil {
			return own, nil
		}
		var e entry
		if _, err := fmt.Sscan(l.partial, &e.id, &e.found, &e.execution); err != nil {
			return own, fmt.Errorf("journal line %q: %w", l.partial, err)
		}
		if !l.alone {
			if e.found != l.latest {
				return own, fmt.Errorf("cell %d ran after cell %d, but found the state of %d", e.id, l.latest, e.found)
			}
			e.found = l.latestOwn(own) // the model follows only this lane's cells
		}
		if l.partial, l.latest = "", e.id; e.id/idRange == l.nextID/idRange {
			own = append(own, e)
		}
	}
}

func (l *lane) latestOwn(newer []entry) int64 {
	if len(newer) > 0 {
		return newer[len(newer)-1].id
	}
	return l.model.possible[0].last
}

// count tallies outcomes, and notes the results that are still to come.
func (l *lane) count(calls []*call) {
	for i, c := range calls {
		reply := c.answer()
		switch {
		case reply == nil:
			l.tally["cancelled"]++
			continue
		case reply.Cell.Restored != nil:
			l.tally["restored"]++
		case c.has("reset"):
			l.tally["reset"]++
		case c.flood > 0:
			l.tally["flood"]++
		default:
			l.tally[outcome(*reply)]++
		}
		cutShort := slices.ContainsFunc(calls[i+1:], func(c *call) bool { return interrupts(c) || c.replacesKernel() })
		if outcome(*reply) == "running" && c.cancelAfter == 0 && !cutShort {
			l.session.owe(c.id)
		}
	}
}

func (l *lane) explain(fault error, calls []*call, journal []entry) error {
	var round strings.Builder
	for _, c := range calls {
		fmt.Fprintln(&round, " ", c)
	}
	return fmt.Errorf("kernel %s: %w\nthe round:\n%sits journal: %v", l.kernel, fault, &round, journal)
}
