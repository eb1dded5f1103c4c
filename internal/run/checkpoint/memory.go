package checkpoint

import (
	"time"
)

const (
	firstLook = 50 * time.Millisecond
	idleLook  = 2 * time.Second

	// fastestGrowth is about what a few cores can touch in a second, in bytes.
	fastestGrowth = 4 << 30

	// slight is a size of all copies together that an idle kernel is not watched for, unless it has a limit.
	slight = 512 << 20
)

// A shortage says which copies have to give way.
type shortage int

const (
	plenty shortage = iota
	tight           // the older ones
	short           // all: those that were promised go to disk
	dire            // all, at once
)

// usage is one look at memory, in bytes.
type usage struct {
	own, copies      int64 // of the kernel, and what only its copies hold
	available, total int64 // of the machine
	limit            int64
}

func (u usage) shortage() shortage {
	helps := u.copies > u.available/4
	switch {
	case helps && u.available < u.total/64:
		return dire
	case helps && u.available < u.total/16, u.limit > 0 && u.copies > 0 && u.own+u.copies > u.limit:
		return short
	case helps && u.available < u.total/4:
		return tight
	}
	return plenty
}

// safeFor is how long even the greediest cell takes to cause a shortage that cannot wait.
func (u usage) safeFor() time.Duration {
	headroom := u.available - u.total/16
	if u.total == 0 {
		headroom = fastestGrowth
	}
	if u.limit > 0 {
		headroom = min(headroom, u.limit-u.own-u.copies)
	}
	return time.Duration(min(float64(headroom)/fastestGrowth, 1) * float64(time.Second))
}

// sizes adds up the copies of each process as if they shared nothing.
func (t *Timeline) sizes() (bySource map[Source]int64, sum int64) {
	bySource = map[Source]int64{}
	for _, c := range t.kept {
		if c.copy != nil {
			bySource[c.source] += c.memory
			sum += c.memory
		}
	}
	return bySource, sum
}

// watchMemory keeps looking for as long as there are copies that could come to matter.
func (t *Timeline) watchMemory(delay time.Duration) {
	if t.looking || t.watching != nil && !time.Now().Add(delay).Before(t.nextLook) {
		return
	}
	if _, sum := t.sizes(); sum > slight || sum > 0 && (t.running != nil || t.config.MaxMemory > 0) {
		t.nextLook = time.Now().Add(delay)
		t.after(&t.watching, delay, func() {
			t.looking = true
			t.background.Go(t.look)
		})
	}
}

func (t *Timeline) look() {
	began := time.Now()
	u := t.measure()
	delay := max(u.safeFor(), 10*time.Since(began), firstLook)
	relieved := t.relieve(u.shortage())

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.looking = false; relieved {
		delay = firstLook / 5 // for the ended copy to give its memory back
	} else if t.running == nil {
		delay = max(delay, idleLook)
	}
	t.watchMemory(delay)
}

// measure asks for the costly figures only if they could matter.
func (t *Timeline) measure() usage {
	u := usage{limit: t.config.MaxMemory}
	u.available, u.total = t.config.Room()
	enough := u.limit
	if u.available < u.total/4 {
		enough = 0
	} else if u.limit == 0 {
		return u
	}
	t.mu.Lock()
	sizes, _ := t.sizes()
	if t.source != nil {
		sizes[t.source] += 0
	}
	t.mu.Unlock()
	for source, size := range sizes {
		own, copies := source.Memory(enough / int64(len(sizes)))
		if copies < 0 {
			copies = size
		}
		u.own, u.copies = u.own+own, u.copies+copies
	}
	return u
}

// relieve ends one copy, if the shortage calls for that, and reports whether it did.
func (t *Timeline) relieve(need shortage) bool {
	if need == plenty {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var promised *Checkpoint
	for _, c := range t.byAge() {
		switch {
		case c.copy == nil:
		case c.path != "":
			t.endCopy(c)
			return true
		case !t.promised(c):
			t.drop(c, noMemory)
			return true
		case c != t.newest() || need >= short && promised == nil:
			promised = c
		}
	}
	if promised == nil {
		return false
	}
	if need != dire {
		t.mu.Unlock()
		_ = t.spill(t.closing, promised)
		t.mu.Lock()
	}
	if promised.copy != nil && need >= short {
		t.drop(promised, noMemory)
	}
	return promised.copy == nil
}
