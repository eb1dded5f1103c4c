// Package scheduler orders calls onto named kernels, and keeps each result until its caller has it.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"amkernel/internal/run/kernel"
)

// DefaultKernel is the kernel of a call that names none.
const DefaultKernel = "default"

// UntilDone is the wait of a call that answers only when its cell has ended.
const UntilDone time.Duration = -1

// ErrCallerGone, as the cause of a call's context, means a lost connection: the cell runs on. Any other cause cancels it.
var ErrCallerGone = errors.New("the connection was lost")

var errClosed = errors.New("the server is shutting down")

// A Refusal explains why a call's cell did not run.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

type Config struct {
	Kernel        *kernel.Config
	MaxKernels    int
	IdleHibernate time.Duration // 0 is never
}

// A Call is an order, and how its caller waits for it.
type Call struct {
	kernel.Order
	Interrupt    bool
	Arrived      time.Time
	Wait         time.Duration // from Arrived, or UntilDone
	WaitExplicit bool          // the caller chose Wait itself
	Listener     kernel.Listener

	TimeoutExplicit bool // the caller chose Timeout itself
	ForAgent        bool // a model reads the reply

	// Detach, when closed, makes Await return ErrDetached. The cell then counts as having answered `running`.
	Detach <-chan struct{}
}

func (c *Call) empty() bool    { return strings.TrimSpace(c.Code) == "" }
func (c *Call) replaces() bool { return c.Reset || c.Restore }

// collects reports whether the call may stand for a wait rather than a cell.
func (c *Call) collects() bool { return c.empty() && !c.Interrupt && !c.replaces() }

// A Scheduler is safe for concurrent use. One lock guards it and all its lanes; nothing slow happens under it.
type Scheduler struct {
	config  Config
	workers sync.WaitGroup

	mu         sync.Mutex
	lanes      map[string]*lane
	agents     map[string]*agent
	shared     bool
	closed     bool
	cleanupErr error
}

func New(config Config) *Scheduler {
	s := &Scheduler{config: config, lanes: map[string]*lane{}, agents: map[string]*agent{}}
	config.Kernel.Offer("message.send", s.sendFromCell)
	return s
}

// Submit takes a call's place in its kernel's order, and does not block. The caller must go on to Await.
func (s *Scheduler) Submit(ctx context.Context, call Call) (*Waiter, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, Refusal{errClosed}
	}
	if ctx.Err() != nil && !callerGone(ctx) {
		return nil, context.Cause(ctx)
	}
	l, err := s.lane(call.Kernel)
	if err != nil {
		return nil, Refusal{err}
	}
	w := &Waiter{ctx: ctx, call: call, lane: l, settled: make(chan struct{})}
	if call.collects() {
		if l.collect(w) {
			return w, nil
		}
		if s.shared && call.WaitExplicit {
			return w, nil // it waits for a message
		}
	}
	if err := l.enqueue(w); err != nil {
		return nil, Refusal{err}
	}
	return w, nil
}

// lane finds or makes the lane of a kernel. A freed one takes no place, but stays for as long as it owes results.
func (s *Scheduler) lane(name string) (*lane, error) {
	if l := s.lanes[name]; l != nil && !l.freed {
		return l, nil
	}
	maps.DeleteFunc(s.lanes, func(_ string, l *lane) bool { return l.freed && l.undelivered() == 0 })
	if inUse := s.lanesInUse(); len(inUse) >= s.config.MaxKernels {
		var names []string
		for _, l := range inUse {
			names = append(names, l.name)
		}
		return nil, fmt.Errorf("there is no room for a kernel named %q, as at most %d can exist. In use: %s. Use one of them, "+
			"or free a named one by calling it with `reset: true` and empty `code`", name, s.config.MaxKernels, strings.Join(names, ", "))
	}
	if s.lanes[name] == nil {
		s.lanes[name] = &lane{Scheduler: s, name: name, kernel: kernel.New(name, s.config.Kernel), inboxes: map[string]*inbox{}}
	}
	s.lanes[name].freed = false
	return s.lanes[name], nil
}

// lanesInUse is sorted by name.
func (s *Scheduler) lanesInUse() (lanes []*lane) {
	for _, name := range slices.Sorted(maps.Keys(s.lanes)) {
		if l := s.lanes[name]; !l.freed {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// Abort makes Close, called before or after, take a fraction of a second.
func (s *Scheduler) Abort() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutDown()
	for _, l := range s.lanes {
		l.kernel.Abort()
	}
}

// Close refuses queued calls, ends running cells and stops every kernel. Calls that are waiting get their answers.
func (s *Scheduler) Close() error {
	s.mu.Lock()
	s.shutDown()
	s.mu.Unlock()
	s.workers.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cleanupErr
}

func (s *Scheduler) shutDown() {
	if s.closed {
		return
	}
	s.closed = true
	for _, l := range s.lanes {
		l.shutDown()
	}
	for _, a := range s.agents {
		a.wake()
	}
}

func callerGone(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrCallerGone) }
