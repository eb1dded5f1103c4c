package kernel

import (
	"context"
	"sync"
	"time"
)

// Order is what a caller asks of a kernel.
type Order struct {
	Agent, Kernel string
	Code, Title   string
	Timeout       time.Duration
	Packages      []string
	Reset         bool
	Restore       bool
}

// A Listener sees output as it is written. It must not block or keep data.
type Listener func(stream string, data []byte)

// A Cell is one order on its way through a kernel. Its controls belong to it alone, so none can hit the next cell.
// Its methods are safe to call at any time, from any goroutine.
type Cell struct {
	Order

	interrupted context.Context // ends when the cell is to stop, for whatever reason, and when it is over
	interrupt   context.CancelFunc
	interrupts  chan struct{} // each asks for one more signal
	ending      latch         // stop it even if that takes killing
	overflowing latch
	underWay    latch // Python has begun it, or never will
	clockMoved  chan struct{}

	mu       sync.Mutex
	listener Listener
	note     string
	pauses   int
	began    time.Time
	watching *process
}

func NewCell(order Order) *Cell {
	c := &Cell{Order: order, ending: newLatch(), overflowing: newLatch(), underWay: newLatch()}
	c.interrupts, c.clockMoved = make(chan struct{}, 1), make(chan struct{}, 1)
	c.interrupted, c.interrupt = context.WithCancel(context.Background())
	return c
}

// Interrupt asks the cell to stop. It never kills.
func (c *Cell) Interrupt() {
	c.interrupt()
	nudge(c.interrupts)
}

// End stops the cell at the price of the process if need be, for a caller who is about to replace that anyway.
func (c *Cell) End() {
	c.ending.set()
	c.interrupt()
}

// Listen replaces the cell's listener; nil removes it.
func (c *Cell) Listen(listener Listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listener = listener
}

// Note sets a sentence for `running` results to show, such as what the cell is waiting for.
func (c *Cell) Note(sentence string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note = sentence
}

// Pause keeps time from counting against the timeout until resume is called.
func (c *Cell) Pause() (resume func()) {
	c.addPauses(1)
	return sync.OnceFunc(func() { c.addPauses(-1) })
}

func (c *Cell) addPauses(n int) {
	c.mu.Lock()
	c.pauses += n
	c.mu.Unlock()
	nudge(c.clockMoved)
}

func (c *Cell) paused() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pauses > 0
}

func (c *Cell) begin(p *process) {
	c.mu.Lock()
	c.began, c.watching = time.Now(), p
	c.mu.Unlock()
	c.underWay.set()
}

// Elapsed is the time since Python began the cell, or 0 if it has not.
func (c *Cell) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.began.IsZero() {
		return 0
	}
	return time.Since(c.began)
}

func (c *Cell) tell(stream string, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listener != nil {
		c.listener(stream, data)
	}
}
