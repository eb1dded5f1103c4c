package kernel

import (
	"sync"
	"time"
)

// Pause keeps time from counting against the timeout until resume is called.
func (c *Cell) Pause() (resume func()) {
	c.moveClock(func() { c.pauses++ })
	return sync.OnceFunc(func() { c.moveClock(func() { c.pauses-- }) })
}

// SetLimit lets the cell run for so long from now, in place of what is left of its timeout.
func (c *Cell) SetLimit(limit time.Duration) { c.moveClock(func() { c.newLimit = limit }) }

func (c *Cell) moveClock(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	nudge(c.clockMoved)
}

// readClock reports a new limit only once.
func (c *Cell) readClock() (paused bool, newLimit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	newLimit, c.newLimit = c.newLimit, 0
	return c.pauses > 0, newLimit
}

func (c *Cell) begin() {
	c.mu.Lock()
	c.began = time.Now()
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
