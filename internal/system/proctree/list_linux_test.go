package proctree

import (
	"fmt"
	"os"
	"testing"
)

// A process chooses its own name, and must not be able to forge the fields after it.
func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"python", "", "a) Z 9 9 9", ")\n("} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(1, []byte(name))
		stat := fmt.Sprintf("7 (%s) S 2 3 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 500 1000 6 0", name)
		want := process{identity{7, 500 * tick}, 2, 3, 4, 6 * int64(os.Getpagesize())}
		if got, ok := parseStat(7, []byte(stat)); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
