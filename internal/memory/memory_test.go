package memory

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func set(t *testing.T, store *Store, key, value string, want error) {
	t.Helper()
	if err := store.Set("ann", key, []byte(value)); !errors.Is(err, want) {
		t.Fatalf("setting %.20q to %.20s: got %v, want %v", key, value, err, want)
	}
}

func TestReadingTouchesNoDisk(t *testing.T) {
	dir := t.TempDir()
	store := New(dir, 100)
	_, getErr := store.Get("ann", "k")
	_, popErr := store.Pop("ann", "k")
	keys, _ := store.Keys("ann")
	if err := store.Clear("ann"); err != nil || !errors.Is(getErr, ErrNotFound) || !errors.Is(popErr, ErrNotFound) || len(keys) > 0 {
		t.Error(err, getErr, popErr, keys)
	}
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("made %v", made)
	}
}

func TestQuota(t *testing.T) {
	dir := t.TempDir()
	store := New(dir, 10)
	set(t, store, "a", "1234", nil)
	set(t, store, "b", "1234", nil)
	set(t, store, "b", "12345", ErrQuota)
	if value, _ := store.Get("ann", "b"); string(value) != "1234" {
		t.Errorf("a refused write left %s", value)
	}
	set(t, New(dir, 1), "b", "1", nil) // shrinks
	if _, err := store.Pop("ann", "a"); err != nil {
		t.Fatal(err)
	}
	set(t, store, "c", "1234567", nil)
	if err := store.Clear("ann"); err != nil {
		t.Fatal(err)
	}
	set(t, store, "d", "123456789", nil)
}

func TestBadEntries(t *testing.T) {
	store := New(t.TempDir(), 1<<30)
	set(t, store, "", "1", ErrInvalid)
	set(t, store, "a\n", "1", ErrInvalid)
	set(t, store, strings.Repeat("é", 257), "1", ErrInvalid)
	set(t, store, "k", "NaN", ErrInvalid)
	set(t, store, "k", strings.Repeat("1", MaxValueBytes+1), ErrQuota)
}

func TestAgentNamesStayApartAndInside(t *testing.T) {
	store := New("data", 1)
	var paths []string
	for _, agent := range []string{"ann", "Ann", "../ann", "..-ann", strings.Repeat("x", 999)} {
		path := strings.ToLower(store.path(agent))
		if filepath.Dir(path) != store.dir || len(path) > 100 || slices.Contains(paths, path) {
			t.Errorf("%.20q is kept in %s", agent, path)
		}
		paths = append(paths, path)
	}
}

func storeWith(t *testing.T, change func([]byte) []byte) *Store {
	t.Helper()
	store := New(t.TempDir(), 1000)
	sample, err := os.ReadFile("../../testdata/formats/memory-1.db")
	if err := errors.Join(err, os.Mkdir(store.dir, 0o700), os.WriteFile(store.path("ann"), change(sample), 0o600)); err != nil {
		t.Fatal(err)
	}
	return store
}

func TestSampleOpens(t *testing.T) {
	value, err := storeWith(t, bytes.Clone).Get("ann", "plan")
	if string(value) != `{"step":2}` {
		t.Errorf("got %s, %v", value, err)
	}
}

func TestDamagedFileIsReportedAndKept(t *testing.T) {
	for _, damage := range []func([]byte) []byte{
		func(data []byte) []byte { return data[:8192] },
		func(data []byte) []byte { return append(data[:8192], bytes.Repeat([]byte{0xAB}, len(data)-8192)...) },
		func(data []byte) []byte { return bytes.Repeat([]byte("x"), len(data)) },
	} {
		store := storeWith(t, damage)
		before, _ := os.ReadFile(store.path("ann"))
		for range 2 {
			if err := store.Set("ann", "k", []byte("1")); err == nil || !strings.Contains(err.Error(), store.path("ann")) || strings.Contains(err.Error(), "held") {
				t.Errorf("got %v", err)
			}
		}
		if after, _ := os.ReadFile(store.path("ann")); !bytes.Equal(before, after) {
			t.Error("the damaged file was changed")
		}
	}
}
