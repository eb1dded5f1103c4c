package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"amkernel/internal/output/record"
)

const (
	megabyte = 1 << 20
	gigabyte = 1 << 30
)

// A rig is a timeline with a made-up kernel, machine and shelf. Its clock is synctest's.
type rig struct {
	*Timeline
	t *testing.T

	session            string
	records, execution int
	notices            []string

	lock      sync.Mutex
	size      int64         // of the kernel
	diverged  int64         // what each copy alone holds
	available int64         // of a machine with 16 GiB, before the copies
	fileTime  time.Duration // if set, the kernel makes no copies, and needs this long for a file
	fault     string        // of copies that are asked to write
	lost      []record.Lost
	copies    []*fakeCopy
	waiting   *Taking // a file under way
	shelved   []string
	shelfErr  error
}

func withRig(t *testing.T, config Config, test func(*rig)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, session: "one", size: 20 * megabyte, available: 12 * gigabyte}
		config.Root = func() (string, error) { return dir, nil }
		config.Room, config.Shelf, config.Log = r.room, r, slog.New(slog.DiscardHandler)
		config.MaxDisk = cmp.Or(config.MaxDisk, gigabyte)
		r.Timeline = New(&config, func() (Place, error) { return Place{}, nil })
		r.Attach(r)
		test(r)
		if err := r.Close(t.Context()); err != nil || r.living() > 0 {
			t.Errorf("closing left %d copies: %v", r.living(), err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("closing left %v", left)
		}
	})
}

func (r *rig) set(change func()) {
	r.lock.Lock()
	defer r.lock.Unlock()
	change()
}

func (r *rig) begin() {
	r.records++
	r.execution++
	r.Begin(Step{record.ID(r.session, r.records), r.execution}, true)
	r.lock.Lock()
	waiting := r.waiting
	r.waiting = nil
	r.lock.Unlock()
	if waiting != nil {
		waiting.Finish(Report{GaveWay: true, Error: "a call arrived"}, nil)
	}
	synctest.Wait()
}

// cells runs that many, each followed by a pause.
func (r *rig) cells(count int, took, pause time.Duration) {
	for range count {
		r.begin()
		time.Sleep(took)
		r.notices = append(r.notices, r.End(took, true)...)
		r.wait(pause)
	}
}

func (r *rig) wait(pause time.Duration) {
	time.Sleep(pause)
	synctest.Wait()
}

// crash returns the execution that a restore then brings back, or 0.
func (r *rig) crash() int {
	r.begin()
	r.End(0, false)
	if c := r.Peek(Recover); c != nil {
		return c.Execution
	}
	return 0
}

func (r *rig) restore(ref string, purpose Purpose) *Checkpoint {
	r.t.Helper()
	c, err := r.Pick(ref, purpose)
	if err == nil {
		_, _, err = r.File(r.t.Context(), c)
	}
	if err != nil {
		r.t.Fatalf("restoring %q: %v", ref, err)
	}
	r.Restored(c, c.Execution, r)
	r.Release(c)
	r.execution = c.Execution
	return c
}

func (r *rig) reset(session string) {
	r.Flush(r.t.Context())
	r.Reset()
	r.Attach(&struct{ *rig }{r})
	r.session, r.records, r.execution = session, 0, 0
}

func (r *rig) name(name string) {
	r.t.Helper()
	taking, err := r.Name(name)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Take(taking)
	synctest.Wait()
}

func (r *rig) expectKept(want ...int) {
	r.t.Helper()
	var got []int
	for _, info := range r.List() {
		got = append(got, info.Execution)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("kept %v, want %v", got, want)
	}
}

func (r *rig) expectRefusal(ref string, purpose Purpose, words ...string) {
	r.t.Helper()
	err := r.Check(ref, purpose)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.t.Errorf("picking %q: %v, want %q", ref, err, word)
		}
	}
}

func (r *rig) expectNotice(words string) {
	r.t.Helper()
	if len(r.notices) != min(len(words), 1) || !strings.Contains(strings.Join(r.notices, ""), words) {
		r.t.Errorf("notices %q, want %q", r.notices, words)
	}
}

func (r *rig) Take(taking *Taking) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.fileTime == 0 {
		made := &fakeCopy{rig: r, done: make(chan struct{})}
		r.copies = append(r.copies, made)
		go taking.Finish(Report{Memory: r.size}, made)
		return
	}
	r.waiting = taking
	time.AfterFunc(r.fileTime, func() {
		r.lock.Lock()
		wanted := r.waiting == taking
		if wanted {
			r.waiting = nil
		}
		r.lock.Unlock()
		if wanted {
			path, _ := taking.File()
			taking.Finish(r.writeFile(path), nil)
		}
	})
}

func (r *rig) writeFile(path string) Report {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.fault != "" {
		return Report{Error: r.fault}
	}
	if err := os.WriteFile(path, []byte("amkernel snapshot 1\n"), 0o600); err != nil {
		return Report{Error: err.Error()}
	}
	return Report{Restored: record.Restored{Lost: r.lost}, BytesWritten: r.size, Seconds: r.fileTime.Seconds()}
}

func (r *rig) living() (count int64) {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, c := range r.copies {
		if !c.ended {
			count++
		}
	}
	return count
}

func (r *rig) Memory(int64) (own, copies int64) {
	count := r.living()
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.size, count * r.diverged
}

func (r *rig) room() (available, total int64) {
	_, copies := r.Memory(0)
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.available - copies, 16 * gigabyte
}

func (r *rig) Put(session string, saved Saved, holder string, _ func(string) error) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.shelfErr == nil {
		r.shelved = append(r.shelved, fmt.Sprintf("%s=%s%s", session, saved.Record, holder))
	}
	return r.shelfErr
}

func (r *rig) Get(string, Place) (Stored, error) { return Stored{}, errors.New("the shelf is empty") }

func (r *rig) Drop(string) {}

func (r *rig) expectShelved(want ...string) {
	r.t.Helper()
	r.lock.Lock()
	defer r.lock.Unlock()
	if !slices.Equal(r.shelved, want) {
		r.t.Errorf("shelved %v, want %v", r.shelved, want)
	}
}

type fakeCopy struct {
	*rig
	done  chan struct{}
	ended bool
}

func (c *fakeCopy) Write(order Order) Report { return c.writeFile(order.Path) }
func (c *fakeCopy) Done() <-chan struct{}    { return c.done }

func (c *fakeCopy) End() {
	c.set(func() {
		if !c.ended {
			c.ended = true
			close(c.done)
		}
	})
}

func (r *rig) capture(onlyIfWhole bool) *Checkpoint {
	c, _, _ := r.Capture(context.Background(), onlyIfWhole)
	if c != nil {
		r.Release(c)
	}
	return c
}
