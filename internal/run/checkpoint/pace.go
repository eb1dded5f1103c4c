package checkpoint

import "time"

const (
	// burst is how many cells with no pause between them are each followed by a checkpoint.
	burst = 10

	replyFirst = 2 * time.Millisecond  // lets the reply go out before the copy is made
	shortPause = 50 * time.Millisecond // a caller who has been silent this long is not in a burst
	idlePrice  = 25 * time.Millisecond // of such pauses, for one checkpoint
	leastPrice = 100 * time.Millisecond

	// rewriteCost is what the first write to each page of a GB costs after a copy, on a slow virtual machine.
	rewriteCost = 1400 * time.Millisecond

	// quickSave is how long a file may keep a call waiting, where there are no copies.
	quickSave = 250 * time.Millisecond
)

// pace is a bucket of checkpoints that idle time fills quickly, and running time slowly.
type pace struct {
	credit    float64
	cost      time.Duration // of the last checkpoint, at worst
	slowFile  bool          // the last was a file that was not quick, or was given up
	idleSince time.Time
}

func newPace() pace { return pace{credit: burst} }

func (p *pace) earn(checkpoints float64) { p.credit = min(p.credit+checkpoints, burst) }

func (p *pace) worked(took time.Duration, now time.Time) {
	p.earn(float64(took) / float64(max(4*p.cost, leastPrice)))
	p.idleSince = now
}

func (p *pace) rested(now time.Time) {
	if idle := now.Sub(p.idleSince); idle >= shortPause {
		p.earn(float64(idle) / float64(idlePrice))
	}
}

func (p *pace) spend() bool {
	if p.credit < 1 {
		return false
	}
	p.credit--
	return true
}

func (p *pace) measure(report Report) {
	writing := time.Duration(report.Seconds * float64(time.Second))
	p.slowFile = report.GaveWay || writing > quickSave
	p.cost = writing + time.Duration(float64(report.Memory)/1e9*float64(rewriteCost))
}

func (p *pace) hold() time.Duration {
	if p.slowFile {
		return 0
	}
	return quickSave
}
