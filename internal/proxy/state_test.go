package proxy

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"amkernel/internal/mcp/rpcline"
)

const samples = "../../testdata/formats/proxy-v1"

func sampleCacheFile(t testing.TB) (name string, data []byte) {
	paths, _ := filepath.Glob(filepath.Join(samples, "*"+cacheSuffix))
	data, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Base(paths[0]), data
}

func TestCacheSampleOpens(t *testing.T) {
	name, data := sampleCacheFile(t)
	a, whole := decodeCacheFile(name, data)
	if !whole || !bytes.Contains(a.Result, []byte(`"name": "first"`)) {
		t.Errorf("got %s, whole: %v", a.Result, whole)
	}
	if _, whole := decodeCacheFile("other"+name, data); whole {
		t.Error("the answer was accepted for another request")
	}
}

func TestStatusSampleIsListedOnlyWhileItsLockIsHeld(t *testing.T) {
	stateDir := t.TempDir()
	dir := folder(filepath.Join(stateDir, "demo"))
	if err := os.CopyFS(string(dir), os.DirFS(samples)); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(dir.path("SAMPLE" + lockSuffix))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	if all, _ := List(stateDir); len(all) != 1 || !strings.Contains(all[0].String(), "running, 1 process, 0 pending, started") {
		t.Errorf("with the lock held: %v", all)
	}
	lock.Close()
	if all, _ := List(stateDir); len(all) != 0 || len(dir.entries()) != 1 {
		t.Errorf("without it: %v, and files %v", all, dir.entries())
	}
}

func TestCacheDropsItsOldestFiles(t *testing.T) {
	c := cache{folder(t.TempDir()), "server"}
	key := func(i int) cacheKey { return cacheKey{"tools", strconv.Itoa(i)} }
	a := answer{Result: []byte("{}")}
	for i := range maxCacheFiles {
		if err := c.dir.write(c.name(key(i)), encodeCacheFile(c.name(key(i)), a)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chtimes(c.dir.path(c.name(key(7))), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if err := c.put(key(-1), a); err != nil {
		t.Fatal(err)
	}
	_, oldest := c.get(key(7))
	_, newest := c.get(key(-1))
	if files := len(c.dir.entries()); oldest || !newest || files != maxCacheFiles {
		t.Errorf("oldest kept: %v, newest kept: %v, %d files", oldest, newest, files)
	}
}

func FuzzCacheFile(f *testing.F) {
	name, data := sampleCacheFile(f)
	f.Add(data)
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"result": {"a":"<\ud800>", "n":1e999} }`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"result":null}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"error":{"code":-32601}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, whole := decodeCacheFile(name, data); whole {
			if _, fault := rpcline.Parse(a.line([]byte("1"))); fault != nil {
				t.Errorf("the cache would serve a bad message: %s", fault.Message)
			}
		}
		m, fault := rpcline.Parse(data)
		if fault != nil || !m.IsResponse() || bytes.ContainsRune(data, '\n') {
			return
		}
		stored := answerOf(m)
		if back, whole := decodeCacheFile(name, encodeCacheFile(name, stored)); !whole || !bytes.Equal(back.line(nil), stored.line(nil)) {
			t.Errorf("%s came back as %s", stored.line(nil), back.line(nil))
		}
	})
}
