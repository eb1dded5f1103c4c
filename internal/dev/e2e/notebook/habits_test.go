package notebook

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestHabits(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Must("20")
	same(t, "a hidden value", c.Must("5;").Value(), "")
	c.Equal("_ + 1", "21")
	c.Must("from __future__ import annotations")
	c.Must("def f(x: Undefined): pass")
	c.Equal("    x = 2\n    x * 2", "4")
	c.Equal("```python\nx * 3\n```", "6")
	c.Equal("time = 4\n(7\n%time), '''\n!ls'''", `[3,"\n!ls"]`)

	same(t, "a command's output", words(c.Must("!echo {x} times").Stdout), "2 times")
	c.WriteFile("inner/a.txt", "")
	same(t, "directory", c.Must("%cd inner").Runtime.WorkingDirectory, filepath.Join(c.Workspace, "inner"))
	harness.Contains(t, c.Equal("%time x + 1", "3").Stdout, "Wall time")
	harness.Contains(t, words(c.Must("names = ['a', 'b']\n%whos").Stdout), "names list length 2")
	harness.Contains(t, c.Equal("%config InlineBackend.figure_format = 'svg'\nx", "2").Notice(), "Skipped `%config")

	missing := c.Exec("import absent").Expect(t, "failed", "ModuleNotFoundError")
	harness.Contains(t, missing.Error.Message, missing.Runtime.Executable, "%pip install absent")
}

func TestTimeoutEndsACommandAndItsCell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	t.Parallel()
	c := harness.Serve(t)
	c.Must("!true")
	c.Call(harness.Args{"code": "!sleep 600 | cat\nwent_on = True", "timeout": 1}).Expect(t, "timed_out", "TimeoutError")
	c.Equal("'went_on' in dir()", "false")
}

func TestOutputBetweenCells(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Must(`
import os, threading, time
def say(signal, text):
    while not os.path.exists(signal):
        time.sleep(0.01)
    print(text)
    write(signal + ".said", "")
threading.Timer(0, say, ["once", "late"]).start()
threading.Timer(0, say, ["flood", "row\n" * 500_000 + "last"]).start()
`)
	c.WriteFile("once", "")
	c.AwaitFile("once.said")
	reply := c.Must("print('now')")
	same(t, "background and stdout", [2]string{reply.Background.Stdout, reply.Stdout}, [2]string{"late\n", "now\n"})
	same(t, "the next background", c.Must("1").Background.Stdout, "")

	c.WriteFile("flood", "")
	c.AwaitFile("flood.said")
	if flood := c.Must("1").Background.Stdout; len(flood) > 24_000 || !strings.HasSuffix(flood, "row\nlast\n") {
		t.Errorf("%d bytes of background, ending in %q", len(flood), flood[max(len(flood)-40, 0):])
	}
}

func TestWarningsAndLogging(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Must("import logging, warnings; logging.basicConfig(level=logging.INFO)")
	for range 2 {
		stderr := c.Must("warnings.warn('old', DeprecationWarning); logging.info('step')").Stderr
		harness.Contains(t, stderr, "DeprecationWarning: old", "INFO:root:step")
	}
}

func TestPreviewIsWhatATerminalLeaves(t *testing.T) {
	t.Parallel()
	c := science(t)
	for _, module := range []string{"tqdm", "tqdm.auto"} {
		bar := strings.TrimSpace(c.Must("from " + module + " import tqdm\nfor i in tqdm(range(300), mininterval=0): pass").Stderr)
		if !strings.HasPrefix(bar, "100%") || strings.ContainsAny(bar, "\r\n\x1b") {
			t.Errorf("%s left %q", module, bar)
		}
	}
	same(t, "escapes", c.Must(`print("\x1b[31mred\x1b[0m\nold\n\x1b[A\x1b[2Knew\nxx\ryy")`).Stdout, "red\nnew\nyy\n")
}
