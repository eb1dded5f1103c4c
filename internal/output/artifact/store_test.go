package artifact

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

type testStore struct {
	*Store
	root string
}

func newStore(t testing.TB, quota int64) testStore {
	root := t.TempDir()
	return testStore{NewStore(func() (string, error) { return root, nil }, quota), root}
}

// put stores content as a call of its own.
func (s testStore) put(t testing.TB, mimeType, content string) Ref {
	t.Helper()
	batch := s.NewBatch()
	defer batch.Release()
	ref, err := batch.Put("item", mimeType, strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func (s testStore) onDisk() (files int, size int64) {
	entries, _ := os.ReadDir(filepath.Join(s.root, "artifacts"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return len(entries), size
}

func (s testStore) has(ref Ref) bool {
	_, err := s.Read(ref.URI)
	return err == nil
}

func (s testStore) file(ref Ref) string { return filepath.Join(s.root, "artifacts", ref.SHA256) }

func TestOldestGoesFirstAndRepeatsAreFree(t *testing.T) {
	store := newStore(t, 10)
	a, b, again := store.put(t, "", "aaaa"), store.put(t, "", "bbbb"), store.put(t, "", "bbbb")
	if files, _ := store.onDisk(); files != 2 || !store.has(a) || b.URI == again.URI {
		t.Fatalf("%d files; a kept: %v", files, store.has(a))
	}
	c := store.put(t, "", "cccc")
	if store.has(a) || !store.has(b) || !store.has(again) || !store.has(c) {
		t.Error("evicted the wrong one")
	}
}

func TestFailedWritesCostNothing(t *testing.T) {
	store := newStore(t, 10)
	kept := store.put(t, "", "kept")
	batch := store.NewBatch()
	if _, err := batch.Put("large", "", iotest.OneByteReader(strings.NewReader("0123456789X"))); !errors.Is(err, ErrFull) {
		t.Errorf("past the quota: %v", err)
	}
	if _, err := batch.Put("cut", "", iotest.TimeoutReader(strings.NewReader("01234567"))); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("failing source: %v", err)
	}
	w, err := batch.Create("disk", "")
	if err != nil {
		t.Fatal(err)
	}
	_ = w.file.Close() // every write now fails, as on a full disk
	_, writeErr := w.Write([]byte("01234567"))
	if _, err := w.Commit(); err == nil || !errors.Is(err, writeErr) || strings.Contains(err.Error(), store.root) {
		t.Errorf("Write = %v, Commit = %v", writeErr, err)
	}
	if files, _ := store.onDisk(); files != 1 || !store.has(kept) {
		t.Errorf("%d files left; kept: %v", files, store.has(kept))
	}
	store.put(t, "", "0123456789")
}

func TestChangedAndMissingFiles(t *testing.T) {
	store := newStore(t, 100)
	ref := store.put(t, "text/plain", "original")
	for _, changed := range []string{"0riginal", "orig", "original+"} {
		if err := os.WriteFile(store.file(ref), []byte(changed), 0o600); err != nil {
			t.Fatal(err)
		}
		_, readErr := store.Read(ref.URI)
		_, _, openErr := store.Open(ref.URI)
		if !errors.Is(readErr, ErrCorrupt) || !errors.Is(openErr, ErrCorrupt) {
			t.Errorf("%q: Read = %v, Open = %v", changed, readErr, openErr)
		}
	}
	if err := os.RemoveAll(filepath.Dir(store.file(ref))); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Read(ref.URI); !errors.Is(err, ErrNotFound) {
		t.Errorf("after a cleaner: %v", err)
	}
	if again := store.put(t, "text/plain", "original"); !store.has(again) || !store.has(ref) {
		t.Error("storing the bytes again did not mend them")
	}
}

func TestBookkeepingIsBounded(t *testing.T) {
	store := newStore(t, 1<<20)
	first := store.put(t, "", "first")
	var last Ref
	for range MaxArtifacts {
		last = store.put(t, "", "")
	}
	if len(store.entries) != MaxArtifacts || store.byAge.Len() != MaxArtifacts || len(store.blobs) != 1 || store.has(first) || !store.has(last) {
		t.Errorf("%d entries, %d blobs", len(store.entries), len(store.blobs))
	}
}

func TestStoreKeepsItsPromises(t *testing.T) {
	const quota = 100
	type held struct {
		uri, content string
		batch        *Batch
		reader       io.ReadCloser
	}
	rapid.Check(t, func(r *rapid.T) {
		store := newStore(t, quota)
		batches := []*Batch{store.NewBatch(), store.NewBatch()}
		var items []*held
		inUse := func(item *held) bool { return item.reader != nil || !item.batch.released }
		r.Repeat(map[string]func(*rapid.T){
			"put": func(r *rapid.T) {
				content := strings.Repeat("x", 15*rapid.IntRange(0, 7).Draw(r, "size"))
				batch := batches[rapid.IntRange(0, 1).Draw(r, "batch")]
				needed := map[string]bool{content: true}
				for _, item := range items {
					needed[item.content] = needed[item.content] || inUse(item)
				}
				total := 0
				for content, used := range needed {
					if used {
						total += len(content)
					}
				}
				ref, err := batch.Put("item", "", strings.NewReader(content))
				if (err != nil) != (total > quota) {
					r.Fatalf("with %d bytes in use: %v", total, err)
				}
				if err == nil {
					items = append(items, &held{uri: ref.URI, content: content, batch: batch})
				}
			},
			"release": func(r *rapid.T) {
				i := rapid.IntRange(0, 1).Draw(r, "batch")
				batches[i].Release()
				batches[i].Release()
				batches[i] = store.NewBatch()
			},
			"open or close": func(r *rapid.T) {
				if len(items) == 0 {
					r.Skip()
				}
				if item := items[rapid.IntRange(0, len(items)-1).Draw(r, "item")]; item.reader == nil {
					item.reader, _, _ = store.Open(item.uri)
				} else {
					_ = item.reader.Close()
					item.reader = nil
				}
			},
			"": func(r *rapid.T) {
				if _, size := store.onDisk(); size > quota || size != store.stored || store.writing != 0 {
					r.Fatalf("%d bytes on disk, %d counted, %d unfinished", size, store.stored, store.writing)
				}
				for _, item := range items {
					content, err := store.Read(item.uri)
					evicted := errors.Is(err, ErrNotFound) && !inUse(item)
					if !evicted && (err != nil || string(content.Data) != item.content) {
						r.Fatalf("read %q, %v", content.Data, err)
					}
				}
			},
		})
		for _, item := range items {
			if item.reader != nil {
				_ = item.reader.Close()
			}
		}
	})
}

func TestConcurrentCalls(t *testing.T) {
	store := newStore(t, 1000)
	var calls sync.WaitGroup
	for caller := range 4 {
		calls.Go(func() {
			for i := range 50 {
				data := bytes.Repeat([]byte{byte(i + caller)}, 200)
				batch := store.NewBatch()
				ref, err := batch.Put("item", "", bytes.NewReader(data))
				content, readErr := store.Read(ref.URI)
				if err != nil || readErr != nil || ref.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content.Data)) {
					t.Errorf("Put = %v, Read = %v", err, readErr)
				}
				batch.Release()
			}
		})
	}
	calls.Wait()
}
