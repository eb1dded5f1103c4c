package editing

import (
	"runtime"
	"testing"

	"amkernel/internal/dev/harness"
)

const extension = `
def load_ipython_extension(shell):
    shell.register_magic_function(lambda line, cell: shell.user_ns[line] * cell.strip(), "cell", "repeat")
    shell.events.register("post_run_cell", lambda result: print("after", result.success))
`

func TestOtherMagicsGoToIPython(t *testing.T) {
	t.Parallel()
	c := science(t)
	c.Equal("import sys; n = 2\n%load_ext autoreload\n%timeit -n1 -r1 -q n\n'IPython' in sys.modules", "false")
	harness.Contains(t, c.Must("%prun -l 1 total = sum(range(n + 2))").Stdout, "function calls")
	same(t, "the variables", c.Must("%who").Stdout, "n sys total\n")
	c.Equal("total", "6")
	c.Exec("%prun 1 / 0").Expect(t, "failed", "ZeroDivisionError")
	c.Equal("%store total\ndel total\n%store -r total\ntotal", "6")
	c.Exec("%no_such_magic").Expect(t, "failed", "UsageError")
	harness.Contains(t, c.Equal("%load_ext absent\n%config InlineBackend.rc = {}\nn", "2").Notice(), "absent is not installed", "%config")
	same(t, "displays", len(c.Must("%%html\n<b>42</b>").Displays), 1)

	c.Equal("get_ipython().run_line_magic('matplotlib', 'inline'); get_ipython().user_ns is globals()", "true")
	harness.Contains(t, c.Equal("get_ipython().run_cell_magic('time', '', 'n + 1')", "3").Stdout, "Wall time")
	same(t, "figures", len(c.Must("import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()").Displays), 1)
	captured := c.Must("%%capture kept\nplt.plot([1, 2])\ndisplay([n])")
	same(t, "captured displays", len(captured.Displays), 0)
	same(t, "displays shown later", len(c.Must("kept.show()").Displays), 2)

	if runtime.GOOS != "windows" {
		c.Must("text = 'a; echo $HOME'\n%alias say printf '<%%s>'")
		for _, code := range []string{"%say {text}", "get_ipython().system('printf \"<%s>\" {text}')", "%sc -l got=printf '<%s>' $text\nprint(*got, end='')"} {
			same(t, code, c.Must(code).Stdout, "<a; echo $HOME>")
		}
	}

	c.WriteFile("mine.py", extension)
	c.Must("%load_ext mine")
	same(t, "an extension's event", c.Equal("%%repeat n\nab", `"abab"`).Stdout, "after True\n")
}

func TestRunANotebook(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.WriteFile("prepare.ipynb", `{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [
		{"cell_type": "markdown", "source": "# Not code"},
		{"cell_type": "code", "source": ["%%time\n", "import asyncio\n", "n = await asyncio.sleep(0, 20)"]},
		{"cell_type": "code", "source": "n + 1"}]}`)
	c.Equal("%run prepare.ipynb", "21")
	c.Equal("n", "20")
}

func TestReadNamesItsEncoding(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.WriteFile("excel.csv", "\ufeffid,name\r\n")
	c.WriteFile("legacy.csv", "caf\xe9")
	c.Equal("read('excel.csv').split(',')[0]", `"id"`)
	harness.Contains(t, c.Exec("read('legacy.csv')").Expect(t, "failed", "UnicodeDecodeError").Error.Message, "encoding=")
	c.Equal("read('legacy.csv', encoding='cp1252')", `"café"`)
}
