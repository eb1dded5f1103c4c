package kernel

import (
	"slices"
	"strings"
	"testing"
)

const segfault = `Fatal Python error: Segmentation fault

Current thread 0x00007f (most recent call first):
  File "/usr/lib/ctypes/__init__.py", line 519 in string_at
  File "<cell 2>", line 2 in <module>
  File "/home/\xe9/kernel-1f/amkernel/_core/cell.py", line 40 in run

Extension modules: numpy (total: 1)
`

func TestReadDump(t *testing.T) {
	got := readDump("Stack (most recent call first):\n  File \"stale\", line 1 in f\n"+segfault, "/home/é/kernel-1f", "import ctypes\r\n  crash()", 2)
	want := []string{"  File \"<cell 2>\", line 2, in <module>\n    crash()", `  File "/usr/lib/ctypes/__init__.py", line 519, in string_at`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzReadDump(f *testing.F) {
	f.Add(segfault, "a\nb")
	f.Fuzz(func(t *testing.T, dump, code string) {
		if stack := readDump(dump, "kernel-1f", code, 2); len(stack) > strings.Count(dump, `  File "`) {
			t.Fatalf("%q gave %q", dump, stack)
		}
	})
}
