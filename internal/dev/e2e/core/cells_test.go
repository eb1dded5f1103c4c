package core

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	c := serve(t)
	for _, cell := range [][2]string{
		{"total = 0\nfor i in range(3):\n    total += i\n\n    total += 1", ""},
		{"total", "6"},
		{"rate = 3\ndef f(v): return v * rate\nsum(f(v) for v in (1, 2)), __name__", `[9,"__main__"]`},
		{"xs = []\nxs.append(1)", "null"},
		{"xs", "[1]"},
		{"", ""},
		{`{"b": 1, "a": (2.5, None, "é")}`, `{"b":1,"a":[2.5,null,"é"]}`},
		{"2**53", "9007199254740992"},
		{"2**53 + 1", `{"kind":"repr","typeName":"int","value":"9007199254740993","truncated":false}`},
		{`{"gap": float("nan")}`, `{"kind":"repr","typeName":"dict","value":"{'gap': nan}","truncated":false}`},
		{"import amkernel; amkernel.display is display", "true"},
	} {
		c.Equal(cell[0], cell[1])
	}
	for _, cell := range []string{"10**6000", "class Bad:\n    def __repr__(self): raise ValueError\nBad()", "list(range(10**6))"} {
		contains(t, c.Must(cell).Value(), `"kind":"repr"`)
	}
}

func TestFailuresKeepTheKernel(t *testing.T) {
	c := serve(t)
	c.Must(`def pick(d): return d["k"]`)
	r := c.Exec("kept = 1\nprint('before')\npick({})").Expect(t, "failed", "KeyError")
	equal(t, r.Stdout, "before\n")
	contains(t, r.Traceback(), "pick({})", `return d["k"]`)
	if strings.Contains(r.Traceback(), "amkernel") {
		t.Errorf("the traceback has frames of ours:\n%s", r.Traceback())
	}
	c.Exec("if True:\n    x = (1,").Expect(t, "failed", "SyntaxError")
	c.Exec("raise SystemExit(3)").Expect(t, "failed", "SystemExit")
	c.Exec(`print("\ud800"); raise ValueError("\udc80")`).Expect(t, "failed", "ValueError")
	contains(t, c.Exec("input()").Expect(t, "failed", "EOFError").Error.Message, "input")
	c.Exec("breakpoint()")
	c.Equal("import subprocess, sys\nsubprocess.check_output([sys.executable, '-c', 'import sys; print(len(sys.stdin.read()), end=\"\")'], text=True)", `"0"`)
	equal(t, c.Equal("kept", "1").ExecutionCount, 9)
}

func TestOutputOfEveryOriginComesInOrder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("uses echo and libc")
	}
	c := serve(t)
	c.Must("import ctypes, os, subprocess, sys")
	for cell, want := range map[string]string{
		`print("one"); os.system("echo two"); os.write(1, b"three\n"); print("four")`: "one\ntwo\nthree\nfour\n",
		`ctypes.CDLL(None).printf(b"from C\n")`:                                       "from C\n",
		`subprocess.run(["echo", "hi"], stdout=sys.stdout)`:                           "hi\n",
		`sys.stdout.buffer.write(b"ok \xff\n")`:                                       "ok \uFFFD\n",
		"if os.fork(): os.wait(); print('parent')":                                    "parent\n",
	} {
		equal(t, c.Must(cell).Stdout, want)
	}
	r := c.Must(`print("a"); print("b", end="", file=sys.stderr)`)
	equal(t, fmt.Sprint(r.Stderr, r.Output.TotalBytes, r.Output.TotalLines), "b3 2")
}

func TestSabotageDoesNotBreakTheNextCall(t *testing.T) {
	c := serve(t)
	cells := []string{"import io, json, os, sys; json.dumps = None", "sys.stdout = io.StringIO()", "sys.stdout = sys.__stdout__; sys.stdout.close()"}
	if runtime.GOOS != "windows" {
		cells = append(cells, "os.mkdir('gone'); os.chdir('gone'); os.rmdir(os.getcwd())")
	}
	for _, cell := range cells {
		c.Must(cell)
		c.Equal(`{"still": "here"}`, `{"still":"here"}`)
	}
	equal(t, c.Must("print('seen')").Stdout, "seen\n")
}

func TestWorkspaceModulesDoNotShadowOurs(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{"random.py", "json.py", "traceback.py"} {
		m.WriteFile(name, "raise RuntimeError('shadowed')")
	}
	m.WriteFile("mine.py", "answer = 42")
	c := m.Serve()
	contains(t, c.Exec("1 / 0").Expect(t, "failed", "ZeroDivisionError").Traceback(), "1 / 0")
	c.Equal("import mine; mine.answer", "42")
}

func TestRuntime(t *testing.T) {
	m := newMachine(t)
	m.WriteFile("sub/My_Dist-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: My_Dist\nVersion: 1.2\n")
	r := m.Serve().Call(args{"code": "import os, sys; os.chdir('sub'); sys.path.append(os.getcwd())", "packages": `["my-dist", "absent"]`})
	equal(t, fmt.Sprint(r.Runtime.Packages), "[{my-dist 1.2 } {absent  not installed}]")
	equal(t, strings.HasSuffix(r.Runtime.WorkingDirectory, "sub"), true)
	contains(t, r.Text(), `"implementation":"CPython"`, `"pythonVersion":"3.`)
}

func TestFileAndEnvironmentHelpers(t *testing.T) {
	c := serve(t)
	c.Equal(`write("a/é.txt", "héllo"), read("a/é.txt"), list(read("a/é.txt", binary=True)[:1])`, `[6,"héllo",[104]]`)
	c.Equal(`env("K", "1"), env("K", "2"), env("K"), env("K", None), "K" in env()`, `[null,"1","2","2",false]`)
	c.Exec(`read("a/é.txt", limit=5)`).Expect(t, "failed", "ReadLimitError")
	c.Exec(`write("../out.txt", "x")`).Expect(t, "failed", "PermissionError")
	if runtime.GOOS != "windows" {
		c.Exec(`import os; os.symlink(os.path.expanduser("~"), "link"); write("link/out.txt", "x")`).Expect(t, "failed", "PermissionError")
	}
}

func TestArguments(t *testing.T) {
	c := serve(t)
	c.Must("ran = 0")
	tooMany := make([]string, 65)
	for i := range tooMany {
		tooMany[i] = fmt.Sprint("p", i)
	}
	for name, values := range map[string][]any{
		"code":      {nil, 3, strings.Repeat("é", 1<<19+1)},
		"title":     {7, strings.Repeat("é", 201)},
		"timeout":   {0, -1, 604801, "soon", "NaN", true},
		"wait":      {-1, 3601},
		"reset":     {"yes", 1},
		"interrupt": {[]int{}},
		"kernel":    {"-x", "a b", "a\n", 5, strings.Repeat("k", 65)},
		"packages":  {"numpy", []string{"a==1"}, []string{"a_b", "A.b"}, []string{"é"}, []int{1}, tooMany},
		"colour":    {"red"},
	} {
		for _, value := range values {
			if r := c.Call(args{"code": "ran += 1", name: value}); !r.IsError || !strings.Contains(r.Text(), name) {
				t.Errorf("%s=%.40v: %.300s", name, value, r.Line)
			}
		}
	}
	equal(t, c.Call(args{"code": "ran += 1", "reset": true, "restore": true}).IsError, true)
	loose := args{"code": "ran", "timeout": "30", "reset": "false", "packages": "[]", "title": nil, "kernel": "", "wait": nil, "restore": ""}
	equal(t, c.Call(loose).Value(), "0")
	c.Equal("#"+strings.Repeat("x", 1<<20-3)+"\n1", "1")

	unknown := c.DecodeReply(c.Request("tools/call", args{"name": "other"}))
	equal(t, fmt.Sprint(unknown.IsError, " ", unknown.Text()), "true Unknown tool: other")
}
