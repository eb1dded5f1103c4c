package checkpoint

import (
	"context"
	"fmt"
	"sync"
	"time"

	"amkernel/internal/output/record"
)

// A Timeline is the past of one kernel. Its methods are safe for concurrent use.
type Timeline struct {
	config *Config
	place  func() (Place, error)
	folder folder

	closing    context.Context // ends the work in the background
	stop       context.CancelFunc
	background sync.WaitGroup
	settling   chan struct{} // held while something goes to the shelf

	mu sync.Mutex
	states
}

// states is what Close forgets.
type states struct {
	source  Source // nil unless a process holds the state
	session string
	branch  *branch
	running *Step
	latest  Step           // the last cell that had any code
	current *Checkpoint    // what the kernel holds now; nil while a cell runs, and before the first
	before  [2]*Checkpoint // the states with which the latest cell began, and the one before it
	kept    []*Checkpoint
	named   map[string]*Checkpoint
	past    past
	serials int
	taken   int

	pace     pace
	lapses   lapses
	shelving shelving
	pause    *time.Timer // takes the current state once the kernel has been idle for a moment
	watching *time.Timer // looks at memory
	nextLook time.Time
	looking  bool
	notices  []string
}

// New returns a timeline that does nothing until a cell has ended. It calls place when it has to ask the shelf.
func New(config *Config, place func() (Place, error)) *Timeline {
	t := &Timeline{config: config, place: place, folder: folder{root: config.Root}, settling: make(chan struct{}, 1)}
	t.open()
	return t
}

func (t *Timeline) open() {
	t.states = states{branch: &branch{}, named: map[string]*Checkpoint{}, pace: newPace()}
	t.closing, t.stop = context.WithCancel(context.Background())
}

// Attach names the process that now holds the current state. Nil means that none does.
func (t *Timeline) Attach(source Source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.source = source
	t.awaitPause()
}

// Restored goes on from a checkpoint that a new process has loaded. The states that came after it stay restorable.
func (t *Timeline) Restored(c *Checkpoint, execution int, source Source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stopTimer(&t.pause)
	if c.Execution == 0 {
		c.Execution = execution // only Python can read it from a file of the first format
	}
	t.source, t.branch = source, &branch{parent: c.branch, from: c.serial}
	t.current, t.latest, t.before = c, c.Step, [2]*Checkpoint{}
	t.lapses.atRisk = 0
	t.taken = max(t.taken, 1)
	c.ordinal = t.taken
}

// Begin comes just before a cell is sent. One without code changes no state.
func (t *Timeline) Begin(step Step, hasCode bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.session, _ = record.SplitID(step.Record)
	if !hasCode {
		return
	}
	stopTimer(&t.pause)
	t.pace.rested(time.Now())
	if t.wantsTaking() && (t.config.Mode == Always || t.pace.spend()) {
		t.take(t.current, t.routineOrder())
	}
	t.before = [2]*Checkpoint{t.current, t.before[0]}
	t.current, t.running, t.latest = nil, &step, step
	t.watchMemory(firstLook)
}

// End follows Begin, and returns notices for the cell's result.
func (t *Timeline) End(took time.Duration, survived bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !survived {
		t.source = nil
	}
	if t.running != nil && survived {
		t.current = t.newState(*t.running)
		t.pace.worked(took, time.Now())
		if t.config.Mode != Off {
			t.notices = append(t.notices, t.lapses.judge(t.before[0], t.newest(), took)...)
		}
	} else if began := t.before[0]; t.running != nil && began != nil && !began.held() && t.config.Mode != Off {
		t.notices = append(t.notices, fmt.Sprintf("There is no checkpoint of execution %d, as %s.", began.Execution, began.missing))
	} else if t.current != nil && t.current.missing == tooSlow {
		t.current.missing = hurried // it gave way to a cell that changed nothing
	}
	if t.running != nil || t.shelving.timer == nil {
		t.shelveSoon()
	}
	t.running = nil
	t.awaitPause()
	t.tidy()
	notices := t.notices
	t.notices = nil
	return notices
}

func (t *Timeline) newState(step Step) *Checkpoint {
	t.serials++
	return &Checkpoint{Step: step, branch: t.branch, serial: t.serials, turn: make(chan struct{}, 1), missing: hurried}
}

// newest is the last state on the way to the present one that can be restored, or nil.
func (t *Timeline) newest() (newest *Checkpoint) {
	for _, c := range t.kept {
		if (newest == nil || c.serial > newest.serial) && t.branch.leadsThrough(c) {
			newest = c
		}
	}
	return newest
}

// Reset begins a new session. The last state of the old one becomes Previous, and named ones stay.
func (t *Timeline) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	stopTimer(&t.pause)
	if last := t.newest(); last != nil {
		t.past = past{last, t.session}
	} else if t.latest.Record != "" {
		t.past = past{Checkpoint: t.newState(t.latest)}
	}
	for _, c := range t.kept {
		c.ordinal = 0
	}
	t.source, t.session, t.branch = nil, "", &branch{}
	t.current, t.latest, t.before = nil, Step{}, [2]*Checkpoint{}
	t.lapses = lapses{}
	t.tidy()
	t.shelveSoon()
}

// Close puts the last state on the shelf, if that can be done before ctx ends, and then drops everything.
// The timeline is then as good as new.
func (t *Timeline) Close(ctx context.Context) error {
	t.mu.Lock()
	t.source = nil
	stopTimer(&t.pause)
	stopTimer(&t.shelving.timer)
	t.mu.Unlock()
	t.shelveAll(ctx)

	t.mu.Lock()
	t.stop()
	stopTimer(&t.watching)
	for _, c := range t.kept {
		if c.copy != nil {
			t.background.Go(c.copy.End)
		}
		c.copy, c.path = nil, ""
	}
	t.kept = nil
	t.mu.Unlock()
	t.background.Wait()

	t.mu.Lock()
	t.open()
	t.mu.Unlock()
	return t.folder.remove()
}

// after calls f with the lock held, unless the timer in that slot has been stopped or replaced by then.
func (t *Timeline) after(slot **time.Timer, delay time.Duration, f func()) {
	stopTimer(slot)
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if *slot == timer && t.closing.Err() == nil {
			*slot = nil
			f()
		}
	})
	*slot = timer
}

func stopTimer(slot **time.Timer) {
	if *slot != nil {
		(*slot).Stop()
		*slot = nil
	}
}
