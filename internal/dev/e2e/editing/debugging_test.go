package editing

import (
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestInputAcrossCalls(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	waitsAt(t, c.Call(harness.Args{"code": "input('first? '), input('second? ')", "stdin": "a"}), "second? ")
	refusal := c.Call(harness.Args{"code": "1"})
	same(t, "other code is refused", refusal.IsError, true)
	harness.Contains(t, refusal.Text(), "stdin", "interrupt")
	same(t, "the value", c.Call(harness.Args{"stdin": "b"}).Value(), `["a","b"]`)
	harness.Contains(t, c.Exec("input()").Expect(t, "failed", "EOFError").Error.Message, "`stdin`")
}

func TestDebuggerAcrossCalls(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Must("def pick(rows):\n    index = len(rows)\n    return rows[index]")
	c.Exec("pick('abc')").Expect(t, "failed", "IndexError")
	waitsAt(t, c.Exec("%debug"), "(Pdb) ")
	harness.Contains(t, waitsAt(t, c.Call(harness.Args{"stdin": "p index * 11"}), "(Pdb) ").Stdout, "33\n")
	c.Call(harness.Args{"stdin": "quit"}).Expect(t, "completed", "")

	waitsAt(t, c.Call(harness.Args{"code": "x = 1\nbreakpoint()\npass\nx = 2", "stdin": "p x"}), "(Pdb) ")
	after := c.Call(harness.Args{"code": "x", "interrupt": true}).Expect(t, "completed", "")
	same(t, "x after the interrupt", after.Value(), "1")
	same(t, "how the cell ended", after.Earlier[0].Error.Type, "KeyboardInterrupt")

	endless := harness.Args{"code": "breakpoint()\nwhile True: pass", "stdin": "continue", "timeout": 2}
	c.Call(endless).Expect(t, "timed_out", "TimeoutError")
	c.Equal("x", "1")
}

func TestFailuresWithRealLibraries(t *testing.T) {
	t.Parallel()
	c := science(t)
	c.Must(`
import numpy as np, pandas as pd, weakref
alive = []
def fit(n):
    weights = np.ones((n, 4))
    frame = pd.DataFrame(weights[:, :2], copy=True)
    alive.extend(map(weakref.ref, (weights, frame)))
    return weights @ frame`)
	failure := c.Exec("fit(500_000)").Expect(t, "failed", "ValueError")
	harness.Contains(t, failure.Traceback(), "# weights = <ndarray shape=(500000, 4) float64>", "# frame = <DataFrame shape=(500000, 2)>")
	c.Equal("[each() is None for each in alive]", "[true,true]")

	logged := c.Must("from loguru import logger\n@logger.catch\ndef divide(n): return 1 / n\ndivide(0)").Stderr
	harness.Contains(t, logged, "in divide", "ZeroDivisionError")
	if strings.Count(logged, "File \"") != 2 {
		t.Errorf("more than the two frames of the cell:\n%s", logged)
	}
}
