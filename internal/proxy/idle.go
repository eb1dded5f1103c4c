package proxy

import (
	"fmt"
	"runtime/debug"
	"time"

	"amkernel/internal/system/proctree"
)

func (p *proxy) idle() bool {
	c := p.child
	return c != nil && !c.paused && !c.resuming && !c.sleepless && c.opener == nil &&
		p.inFlight() == 0 && len(c.asked) == 0 && (len(c.private) == 0 || c.overdue) && !p.session.subscribed()
}

// watchIdle runs after every event. A call costs no timer: one that fires early is set again for the rest.
func (p *proxy) watchIdle() {
	switch {
	case p.Idle == 0:
	case !p.idle():
		p.idleSince = time.Time{}
	case p.idleSince.IsZero():
		p.idleSince = time.Now()
		fallthrough
	default:
		if p.idleTimer == nil {
			p.idleTimer = time.AfterFunc(p.Idle-time.Since(p.idleSince), func() { p.update(p.rest) })
		}
	}
}

func (p *proxy) rest() {
	p.idleTimer = nil
	if !p.idle() || time.Since(p.idleSince) < p.Idle {
		return
	}
	c := p.child
	switch {
	case c.outbox.size() > 0 || c.heldBack.Load():
		p.idleSince = time.Now()
	case p.Profile == Restartable || !c.called:
		p.retire()
	default:
		if err := p.tree.Stop(); err != nil {
			p.logf("the server stays running while idle: %v", err)
			c.sleepless = true
			_ = p.tree.Continue() // some of its processes may have stopped
			return
		}
		c.paused = true
		go debug.FreeOSMemory()
	}
}

// resume runs whenever the child has something to do.
func (p *proxy) resume() {
	c := p.child
	p.idleSince = time.Time{}
	if !c.paused {
		return
	}
	c.paused, c.resuming = false, true
	// Finding the tree's detached processes takes a while, and the child's answer need not wait for that.
	go func(tree *proctree.Tree, began time.Time) {
		err := tree.Continue()
		took := time.Since(began)
		if err != nil {
			p.childFailed(c, fmt.Sprintf("it could not be continued (%v)", err))
			return
		}
		p.update(func() {
			c.resuming = false
			p.history.Resumes++
			p.history.ResumedAt, p.history.ResumeMs = began, milliseconds(took)
		})
	}(p.tree, time.Now())
}
