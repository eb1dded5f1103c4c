package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"amkernel/internal/output/record"
)

type plainTemp string

func (t plainTemp) Path() string            { return string(t) }
func (t plainTemp) Ensure() (string, error) { return string(t), nil }

// A site is a data directory and a workspace, for any number of servers.
type site struct {
	*testing.T
	data, workspace string
}

func newSite(t *testing.T) site { return site{t, t.TempDir(), t.TempDir()} }

func (s site) server(changes ...func(*Config)) *Store {
	config := Config{DataDir: s.data, Keep: KeepAll, MaxBytes: 1 << 30, MaxAge: 24 * time.Hour, Temp: plainTemp(s.TempDir())}
	for _, change := range changes {
		change(&config)
	}
	store := Open(config)
	s.Cleanup(func() { _ = store.Close() })
	return store
}

func (s site) seeker(session string) Seeker {
	return Seeker{Workspace: s.workspace, Kernel: "default", Session: session, Python: "/python"}
}

// A run adds cells to a session as a kernel would.
type run struct {
	*Writer
	n, execution int
	head         string
}

func (s site) begin(store *Store, session string) *run {
	return &run{Writer: store.Begin(s.seeker(session))}
}

func (r *run) cell(code string, events ...record.Event) string {
	r.n, r.execution = r.n+1, r.execution+1
	id := record.ID(r.id, r.n)
	_ = r.Add(&record.Record{ID: id, Parent: r.head, Execution: r.execution, Code: code, Status: record.Completed, Events: events})
	r.head = id
	return id
}

func (r *run) save(size int, holder string) error {
	return r.Put(Saved{Record: r.head, Execution: r.execution, Variables: []string{"x"}}, holder, func(path string) error {
		return os.WriteFile(path, make([]byte, size), 0o600)
	})
}

func codes(line Line) string {
	var all []string
	for _, entry := range line {
		all = append(all, entry.Code)
	}
	return strings.Join(all, " ")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s site) find(id string) *Session {
	s.Helper()
	session, err := Open(Config{DataDir: s.data}).Find(id)
	must(s, err)
	return session
}

func (s site) saved(id string) bool {
	_, ok := s.find(id).Saved()
	return ok
}

func text(size int) record.Event {
	return record.Event{Kind: record.Stdout, Text: strings.Repeat("x", size)}
}

func TestALineCrossesRestoresAndSessions(t *testing.T) {
	s := newSite(t)
	rapid.Check(t, func(rt *rapid.T) {
		store := Open(Config{DataDir: t.TempDir(), Keep: KeepAll, MaxBytes: 1 << 20, Temp: plainTemp("")})
		defer store.Close()
		r := s.begin(store, "s0")
		lines := map[string][]string{"": nil}
		ids := []string{""}
		for i := range rapid.IntRange(1, 25).Draw(rt, "steps") {
			switch rapid.IntRange(0, 19).Draw(rt, "step") {
			case 0:
				r = s.begin(store, fmt.Sprint("s", i+1))
				fallthrough
			case 1, 2, 3:
				r.head = rapid.SampledFrom(ids).Draw(rt, "restored")
				r.execution = len(lines[r.head])
			}
			code, parent := fmt.Sprint("c", i), r.head
			id := r.cell(code, text(rapid.SampledFrom([]int{1, 30_000}).Draw(rt, "size")))
			lines[id], ids = append(slices.Clone(lines[parent]), code), append(ids, id)
		}
		for _, id := range ids {
			if line := store.Line(id); codes(line) != strings.Join(lines[id], " ") || line.Gaps() != nil {
				rt.Fatalf("the line of %s is %q, not %q", id, codes(line), lines[id])
			}
		}
	})
}

func TestDamageCostsOnlyItsOwnCell(t *testing.T) {
	s := newSite(t)
	store := s.server()
	r := s.begin(store, "one")
	r.cell("a", text(3))
	r.cell("abandoned")
	r.head, r.execution = "one.1", 1
	for _, code := range []string{"b", "c", "d", "e"} {
		r.cell(code, record.Event{Kind: record.Stdout, Text: "out of " + code})
	}
	must(t, store.Close())
	damage := func(suffix string, change func([]byte) []byte) {
		path := segmentPath(r.home(), 1, suffix)
		content, err := os.ReadFile(path)
		must(t, errors.Join(err, os.WriteFile(path, change(content), 0o600)))
	}
	damage(cellsSuffix, func(b []byte) []byte {
		return bytes.Replace(b, []byte(`"code":"b"`), []byte(`"code":"B"`), 1)[:len(b)-9]
	})
	damage(outputsSuffix, func(b []byte) []byte { return bytes.Replace(b, []byte("out of c"), []byte("out of C"), 1) })
	must(t, os.WriteFile(filepath.Join(r.home(), headerFile), []byte(`{"vers`), 0o600))

	session := s.find("one")
	line := session.Line()
	expect(t, "the line", codes(line), "a c d")
	expect(t, "its gaps", fmt.Sprint(line.Gaps()), "[3]")
	expect(t, "the damaged output is gone", line[1].Cell().OutputGone, true)
	expect(t, "the next output", line[2].Cell().Events[0].Text, "out of d")
	if err := session.CheckTerms(s.seeker("two")); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a session of unknown terms may be loaded: %v", err)
	}
}

func TestALargeFormIsKeptOnce(t *testing.T) {
	s := newSite(t)
	store := s.server()
	r, image := s.begin(store, "one"), bytes.Repeat([]byte{7}, 1<<20)
	for range 3 {
		r.cell("plot()", record.Event{Kind: record.Displayed, Display: &record.Display{Forms: []record.Form{{MimeType: "image/png", Size: 1 << 20, Data: image}}}})
	}
	must(t, store.Close())
	session := s.find("one")
	expect(t, "megabytes on disk", session.Size()>>20, 1)
	expect(t, "the image comes back", bytes.Equal(session.Line()[2].Cell().Whole().Events[0].Display.Forms[0].Data, image), true)
}

func TestVariablesGoBeforeCellsAndTheOldestFirst(t *testing.T) {
	s := newSite(t)
	small := func(c *Config) { c.MaxBytes = 1_000_000 }
	for i, id := range []string{"share", "old", "newer"} {
		store := s.server(small)
		r := s.begin(store, id)
		r.cell("x = 1")
		must(t, errors.Join(r.save(300_000, map[string]string{"share": "share ml"}[id]), store.Close()))
		then := time.Now().Add(time.Duration(i-5) * time.Hour)
		must(t, os.Chtimes(filepath.Join(r.home(), headerFile), then, then))
	}
	store := s.server(small)
	r := s.begin(store, "now")
	r.cell("x = 2")
	if err := r.save(800_000, ""); !errors.Is(err, ErrNoRoom) {
		t.Errorf("beside what a share holds there is no room, but got %v", err)
	}
	expect(t, "what cannot fit evicts nothing", s.saved("old"), true)
	must(t, r.save(300_000, ""))
	expect(t, "who has variables", fmt.Sprint(s.saved("share"), s.saved("old"), s.saved("newer"), s.saved("now")), "true false true true")
	expect(t, "the cells of the evicted", codes(s.find("old").Line()), "x = 1")

	for range 200 {
		r.cell("print()", text(10_000))
	}
	r.Flush()
	store.prune(store.root(), "", 0)
	expect(t, "who has variables after many cells", fmt.Sprint(s.saved("share"), s.saved("now")), "true false")
	expect(t, "the sessions that are left", len(store.All("")), 2)
	line := r.Session().Line()
	if len(line) < 50 || len(line) > 100 || line[len(line)-1].ID != r.head || line.Gaps() == nil {
		t.Errorf("%d of 201 cells are kept, with gaps before %v", len(line), line.Gaps())
	}
}

func TestWhatIsReadIsNotEvicted(t *testing.T) {
	s := newSite(t)
	first := s.server()
	r := s.begin(first, "one")
	r.cell("x = 1")
	must(t, errors.Join(r.save(1000, ""), first.Close()))
	_, _, done, err := s.server().Load(Previous, s.seeker("two"))
	must(t, err)
	hasty := s.server(func(c *Config) { c.MaxAge = time.Nanosecond })
	hasty.prune(hasty.root(), "", 0)
	expect(t, "while it is read", s.saved("one"), true)
	done()
	hasty.prune(hasty.root(), "", 0)
	expect(t, "afterwards", s.saved("one"), false)
	expect(t, "expired cells", len(s.find("one").Line()), 0)
}

func TestKeep(t *testing.T) {
	for keep, want := range map[Keep]string{KeepAll: "x = 1 true", KeepCells: "x = 1 false", KeepNothing: ""} {
		s := newSite(t)
		store := s.server(func(c *Config) { c.Keep = keep })
		r := s.begin(store, "one")
		r.cell("x = 1")
		must(t, r.save(10, ""))
		s.begin(store, "two")
		_, _, done, err := store.Load(Previous, s.seeker("two"))
		must(t, err)
		done()
		expect(t, "while the server lasts", codes(store.Line("one.1")), "x = 1")
		must(t, store.Close())
		got := ""
		for _, session := range store.All("") {
			got += fmt.Sprint(codes(session.Line()), " ", s.saved(session.ID))
		}
		expect(t, string(keep), got, want)
	}
}

func TestWhatAShareHoldsStaysUntilItIsReleased(t *testing.T) {
	for _, keep := range []Keep{KeepAll, KeepCells, KeepNothing} {
		for _, forgotten := range []bool{false, true} {
			s := newSite(t)
			store := s.server(func(c *Config) { c.Keep, c.MaxBytes, c.MaxAge = keep, 1, time.Nanosecond })
			r := s.begin(store, "one")
			r.cell("x = 1")
			must(t, r.save(10, "share ml"))
			if forgotten {
				_, err := s.find("one").Forget()
				must(t, errors.Join(err, r.save(10, "share ml")))
			}
			must(t, store.Close())
			store.prune(store.root(), "", 0)
			held := s.server().Held("share ml")
			if len(held) != 1 || !s.saved("one") {
				t.Fatalf("with --keep %s, %d sessions are held", keep, len(held))
			}
			must(t, held[0].Release())
			_, kept := held[0].Saved()
			expect(t, "after the release, with --keep "+string(keep), kept, keep == KeepAll && !forgotten)
		}
	}
}

func TestPreviousIsTheLatestEndedSessionAndStaysSo(t *testing.T) {
	s := newSite(t)
	ended, open, looked, store := s.server(), s.server(), s.server(), s.server()
	s.begin(ended, "ended").cell("x = 1")
	s.begin(open, "open").cell("x = 2")
	s.begin(looked, "looked").cell("%history")
	open.Writer("open").Flush()
	must(t, errors.Join(ended.Close(), looked.Close()))
	s.begin(store, "now")
	expect(t, "previous", store.Previous(s.seeker("now")).ID, "ended")
	must(t, open.Close())
	expect(t, "previous, after another has ended", store.Previous(s.seeker("now")).ID, "ended")
	s.begin(store, "reset")
	expect(t, "previous, after a reset", store.Previous(s.seeker("reset")).ID, "now")
}

func TestLoadingNeedsTheSameTerms(t *testing.T) {
	s := newSite(t)
	store := s.server()
	r := s.begin(store, "one")
	r.cell("x = 1")
	must(t, errors.Join(r.save(10, ""), store.Close()))
	for want, change := range map[string]func(*Config, *Seeker){
		"--python) was /python, and is now /other": func(_ *Config, k *Seeker) { k.Python = "/other" },
		"--policy was off, and is now /p":          func(c *Config, _ *Seeker) { c.Terms.Policy = "/p" },
		"--audit was off":                          func(c *Config, _ *Seeker) { c.Terms.Audit = true },
		"another workspace":                        func(_ *Config, k *Seeker) { k.Workspace = s.data },
		"no such session":                          func(c *Config, _ *Seeker) { c.Terms.Sandbox = "--sandbox workspace" },
	} {
		seeker := s.seeker("two")
		if _, _, _, err := s.server(func(c *Config) { change(c, &seeker) }).Load("one", seeker); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for _, name := range []string{"nosuch", "../one", ""} {
		if _, _, _, err := store.Load(name, s.seeker("two")); err == nil || !strings.Contains(err.Error(), "saved variables are one (") {
			t.Errorf("%q does not list the sessions: %v", name, err)
		}
	}
}

func TestAWriterOutlivesItsFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a locked file cannot be removed")
	}
	s := newSite(t)
	store := s.server()
	r := s.begin(store, "one")
	r.cell("a")
	r.Flush()
	store.bounds.stop()
	must(t, errors.Join(os.RemoveAll(store.root()), os.WriteFile(store.root(), nil, 0o600)))
	troubles := 0
	for range 3 {
		r.cell("lost")
		r.Flush()
		if r.queue.failure != nil {
			troubles++
		}
	}
	expect(t, "how often a run of failures is told", troubles, 1)
	must(t, os.Remove(store.root()))
	r.cell("b")
	r.Flush()
	expect(t, "the line", codes(s.find("one").Line()), "b")
	expect(t, "it is live again", s.find("one").Live(), true)
}

func TestServersShareTheStore(t *testing.T) {
	s := newSite(t)
	var servers sync.WaitGroup
	for i := range 4 {
		store := s.server(func(c *Config) { c.MaxBytes = 400_000 })
		servers.Go(func() {
			r := s.begin(store, fmt.Sprint("s", i))
			for n := range 60 {
				if r.cell("x", text(4000)); n%20 == 0 {
					if err := r.save(20_000, ""); err != nil && !errors.Is(err, ErrNoRoom) {
						t.Error(err)
					}
				}
				for session := range store.Sessions(s.workspace) {
					session.Last()
				}
			}
			if err := errors.Join(store.Close(), r.queue.failure); err != nil {
				t.Error(err)
			}
		})
	}
	servers.Wait()
	last := s.server(func(c *Config) { c.MaxBytes = 400_000 })
	last.prune(last.root(), "", 0)
	if size := sizeOf(last.root()); size > 410_000 || size < 200_000 {
		t.Errorf("the store holds %d bytes", size)
	}
}

func FuzzSelect(f *testing.F) {
	for _, seed := range []string{"3 5-7", "previous 1", "one.2", "1-", "-1", "9-1", "one 99999999999999999999"} {
		f.Add(seed)
	}
	store := Open(Config{DataDir: f.TempDir(), Keep: KeepAll, MaxBytes: 1 << 20})
	f.Cleanup(func() { _ = store.Close() })
	seeker := Seeker{Workspace: f.TempDir(), Kernel: "default", Session: "one"}
	r := &run{Writer: store.Begin(seeker)}
	for range 8 {
		r.cell("x")
	}
	f.Fuzz(func(t *testing.T, words string) {
		cells, err := store.Rerun(words, seeker, r.head)
		if (err == nil) == (len(cells) == 0) {
			t.Errorf("%q gives %d cells and the error %v", words, len(cells), err)
		}
	})
}

func FuzzLine(f *testing.F) {
	line, _ := encodeLine(Entry{ID: "one.1", Code: "x"})
	f.Add(line)
	f.Fuzz(func(t *testing.T, line []byte) {
		var entry, again Entry
		if decodeLine(line, &entry) != nil {
			return
		}
		if encoded, err := encodeLine(entry); err == nil && (decodeLine(encoded, &again) != nil || again.Code != entry.Code) {
			t.Errorf("%q does not survive being written again", line)
		}
	})
}
