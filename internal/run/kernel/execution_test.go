package kernel

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"amkernel/internal/output/record"
	"amkernel/internal/run/frame"
	"amkernel/internal/system/proctree"
)

// A fakePython notes what is done to it, and when. It gives way to one of those things.
type fakePython struct {
	began    time.Time
	yieldsTo string
	events   chan frame.Frame
	gone     latch
	cell     *Cell
	aborted  latch

	mu  sync.Mutex
	log []string
}

func (p *fakePython) suffer(what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, fmt.Sprint(what, "@", time.Since(p.began).Seconds()))
	switch {
	case what != p.yieldsTo:
	case what == "INT":
		p.done(`{"interrupted":[],"error":{"type":"KeyboardInterrupt"}}`)
	default:
		p.gone.set()
	}
}

func (p *fakePython) start()           { p.events <- frame.Frame{Kind: frame.Started} }
func (p *fakePython) done(head string) { p.events <- frame.Frame{Kind: frame.Done, Head: []byte(head)} }

func (p *fakePython) signal(s proctree.Signal) {
	p.suffer(map[proctree.Signal]string{proctree.Interrupt: "INT", proctree.Where: "WHERE"}[s])
}
func (p *fakePython) interruptYounger(time.Duration) { p.suffer("CHILDREN") }
func (p *fakePython) terminate()                     { p.suffer("TERM") }
func (p *fakePython) kill()                          { p.suffer("KILL") }
func (p *fakePython) condemn(error)                  { p.suffer("CONDEMN") }
func (p *fakePython) where(*Cell) ([]string, bool)   { return nil, false }

func TestExecution(t *testing.T) {
	type script = map[float64]func(*fakePython) // by second; the timeout is 10 and the grace 2
	start, finish := (*fakePython).start, func(p *fakePython) { p.done("{}") }
	interrupt := func(p *fakePython) { p.cell.Interrupt() }
	pauseFor20 := func(p *fakePython) { time.AfterFunc(20*time.Second, p.cell.Pause()) }
	allow30 := func(p *fakePython) { p.cell.SetLimit(30 * time.Second) }
	for _, c := range []struct {
		name     string
		script   script
		yieldsTo string
		signals  string
		ending   string
	}{
		{"completes", script{0: start, 9: finish}, "", "", "completed"},
		{"the clock starts with the cell", script{5: start}, "INT", "INT@15", "timed_out"},
		{"ignores the interrupt", script{0: start}, "TERM", "INT@10 CHILDREN@10.15 WHERE@10.15 TERM@12", "timeout of 10s and ignored"},
		{"ignores TERM", script{0: start}, "KILL", "INT@10 CHILDREN@10.15 WHERE@10.15 TERM@12 KILL@12.5", "timeout of 10s"},
		{"survives KILL", script{0: start}, "", "INT@10 CHILDREN@10.15 WHERE@10.15 TERM@12 KILL@12.5", "timeout of 10s"},
		{"ends just before the signal lands", script{0: start, 10.1: finish}, "", "INT@10", "completed"},
		{"an interrupt never kills", script{0: start, 1: interrupt, 8: finish}, "", "INT@1 CHILDREN@1.15 WHERE@1.15", "completed"},
		{"an early interrupt waits for the start", script{1: interrupt, 2: start}, "INT", "INT@2", "failed"},
		{"a pause does not count", script{0: start, 4: pauseFor20}, "INT", "INT@30", "timed_out"},
		{"a new limit counts from now", script{0: start, 4: allow30}, "INT", "INT@34", "timed_out"},
		{"a new limit waits out a pause", script{0: start, 4: pauseFor20, 5: allow30}, "INT", "INT@54", "timed_out"},
		{"a new limit before the start", script{1: allow30, 2: start}, "INT", "INT@32", "timed_out"},
		{"too much output", script{0: start, 1: func(p *fakePython) { p.cell.overflowing.set() }}, "INT", "INT@1", "failed"},
		{"is replaced", script{0: start, 1: func(p *fakePython) { p.cell.End() }}, "TERM", "INT@1 CHILDREN@1.15 WHERE@1.15 TERM@1.5", "a reset"},
		{"the server is signalled", script{0: start, 1: func(p *fakePython) { p.aborted.set() }}, "KILL", "INT@1 KILL@1.1", "server's end"},
		{"never begins", script{}, "TERM", "WHERE@20 TERM@25", "kept the cell from starting"},
		{"crashes", script{0: start, 1: func(p *fakePython) { p.gone.set() }}, "", "", "crashed"},
		{"ends without having begun", script{1: finish}, "CONDEMN", "CONDEMN@1", "crashed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &fakePython{began: time.Now(), yieldsTo: c.yieldsTo, events: make(chan frame.Frame, 4), gone: newLatch(), aborted: newLatch()}
				p.cell = NewCell(CellSpec{Timeout: 10 * time.Second})
				for second, act := range c.script {
					time.AfterFunc(time.Duration(second*float64(time.Second)), func() { act(p) })
				}
				e := &execution{target: p, cell: p.cell, events: p.events, gone: p.gone.c, aborted: p.aborted, grace: 2 * time.Second}
				e.run()
				ending := "crashed"
				if e.done != nil {
					var r record.Record
					e.judge(&r)
					ending = string(r.Status)
				} else if why := e.whyKilled(); why != "" {
					ending = why
				}
				if signals := strings.Join(p.log, " "); signals != c.signals || !strings.Contains(ending, c.ending) {
					t.Errorf("got %q and %q, want %q and %q", signals, ending, c.signals, c.ending)
				}
			})
		})
	}
}
