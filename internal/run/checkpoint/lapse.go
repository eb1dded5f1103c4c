package checkpoint

import (
	"fmt"
	"time"
)

// A lapse is why a state cannot be restored.
type lapse string

const (
	hurried    lapse = "the cells came faster than checkpoints could be taken; a pause of a tenth of a second between cells is enough"
	tooSlow    lapse = "writing the variables to a file takes longer than the time between cells; a longer pause lets it finish"
	noMemory   lapse = "it gave way because memory was short"
	noDisk     lapse = "it gave way to newer ones on disk (see --keep-bytes)"
	killed     lapse = "its process was killed, which often means that the system ran out of memory"
	thinnedOut lapse = "older checkpoints are thinned out"
)

// littleWork may go unprotected in a long burst without a word: a program's quick cells are soon run again.
const littleWork = time.Second

// lapses says once that cells run unprotected, and again only after protection has been back for a while.
type lapses struct {
	atRisk    time.Duration // the running time since the newest checkpoint
	protected int           // cells in a row
	told      bool
}

// judge looks at a cell that has ended, and at the state with which it began.
func (l *lapses) judge(began, newest *Checkpoint, took time.Duration) []string {
	if began == nil || began.held() {
		if l.atRisk, l.protected = took, l.protected+1; l.protected >= burst {
			l.told = false
		}
		return nil
	}
	harmless := began.missing == hurried && l.atRisk < littleWork
	if l.atRisk, l.protected = l.atRisk+took, 0; l.told || harmless {
		return nil
	}
	l.told = true
	cost := "lost all variables"
	if newest != nil {
		cost = "gone back to the variables as they were " + newest.String()
	}
	return []string{fmt.Sprintf("Checkpoints have lapsed: a crash in this cell would have %s. There is none of execution %d, as %s.",
		cost, began.Execution, began.missing)}
}
