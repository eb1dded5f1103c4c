// Package platform is the product's core in the ways that differ between
// systems. It runs on all of them, and is the part that CI runs under Wine.
package platform

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestTextAndBytesArriveUnchanged(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	reply := c.Must("import os, subprocess, sys\r\nprint('é 世界 🙂')\r\nprint('two', file=sys.stderr)\r\n" +
		`subprocess.run([sys.executable, "-c", "print('child é')"]); None`)
	if reply.Stdout != "é 世界 🙂\nchild é\n" || reply.Stderr != "two\n" {
		t.Errorf("stdout %q, stderr %q", reply.Stdout, reply.Stderr)
	}
	// A descriptor in text mode would change line ends and stop at Ctrl+Z.
	stored := c.Must(`data = bytes(range(256)) * 1000; artifact("all", data)`).Artifacts[0]
	c.Equal(fmt.Sprintf("read(%q, binary=True) == data", stored.URI), "true")
	c.Equal(`write("é.txt", "a\nb\r\n")`, "5")
	if got := c.ReadFile("é.txt"); got != "a\nb\r\n" {
		t.Errorf("the file holds %q", got)
	}
	flood := c.Must(`for i in range(20000): print(i)`)
	if raw := string(c.ReadArtifact(*flood.Output.StdoutArtifact)); flood.Output.TotalLines != 20000 || !strings.HasSuffix(raw, "19998\n19999\n") {
		t.Errorf("%d lines, ending in %q", flood.Output.TotalLines, raw[len(raw)-20:])
	}
}

func TestInterruptsKeepState(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--interrupt-grace", "120")
	c.Must("import re, subprocess, sys, threading, time, asyncio; kept = 42")
	c.Equal("event = threading.Event(); timer = threading.Timer(0.3, event.set); early = event.wait(0.01); timer.start()\n"+
		"early, event.wait(), timer.join(), timer.is_alive()", "[false,true,null,false]")
	for _, cell := range []string{
		"time.sleep(600)",
		"while True: pass",
		`re.match("(a+)+$", "a" * 99 + "b")`, // never gives up the GIL
		"await asyncio.sleep(600)",
		"threading.Event().wait()",
		"sleeper = threading.Thread(target=time.sleep, args=[600], daemon=True); sleeper.start(); sleeper.join()",
		`subprocess.run([sys.executable, "-c", "import time; time.sleep(600)"])`,
	} {
		c.Call(harness.Args{"code": cell, "timeout": 0.5}).Expect(t, "timed_out", "TimeoutError")
		c.Equal("kept", "42")
	}
}

func TestRunningCellSaysWhereItIs(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Must("import time\ndef nap():\n    open('napping', 'w').close()\n    time.sleep(600)")
	c.Call(harness.Args{"code": "nap()", "wait": 0.1, "timeout": 600})
	c.AwaitFile("napping")
	harness.Eventually(t, "the notice shows the line", func() bool {
		return strings.Contains(c.Call(harness.Args{"code": "", "wait": 0.1}).Expect(t, "running", "").Notice(), "time.sleep(600)")
	})
	c.Call(harness.Args{"code": "", "interrupt": true})
	c.Equal("nap.__name__", `"nap"`)
}

func TestNothingOutlivesTheServer(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Client){"closed": func(c *harness.Client) { c.Close() }, "killed": (*harness.Client).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Serve(t)
			kernel := c.Int(`import os, subprocess, sys; artifact("a", "b"); os.getpid()`)
			child := c.Int(`subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid`)
			end(c)
			harness.Eventually(t, "processes and files are gone", func() bool {
				left, _ := os.ReadDir(c.Temp)
				return !harness.Alive(kernel) && !harness.Alive(child) && len(left) == 0
			})
		})
	}
}

func TestRestoreAfterACrash(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--checkpoint", "always")
	c.Must("import faulthandler\ndata = [1, 2]\ndef total(): return sum(data)")
	crash := c.Exec("faulthandler._read_null()").Expect(t, "kernel_killed", "KernelCrashed")
	if message := crash.Error.Message; !strings.Contains(message, "SIGSEGV") && !strings.Contains(message, "access violation") {
		t.Errorf("the cause is missing from: %s", message)
	}
	if reply := c.Call(harness.Args{"code": "total()", "restore": true}); reply.Value() != "3" {
		t.Errorf("after the restore: %s", reply.Text())
	}
}

func TestHibernation(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--idle-hibernate", "0.2")
	kernel := c.Int("import os; kept = {'a': 1}; os.getpid()")
	harness.Eventually(t, "the kernel has ended", func() bool { return !harness.Alive(kernel) })
	c.Equal("kept", `{"a":1}`)
}

func TestProjectEnvironmentInAPathWithSpaces(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Env = slices.DeleteFunc(m.Env, func(entry string) bool { return strings.HasPrefix(entry, "AMKERNEL_PYTHON=") })
	project := filepath.Join(m.Workspace, "my prøject (2)")
	if output, err := exec.Command(harness.Python(t), "-m", "venv", "--without-pip", filepath.Join(project, ".venv")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	c := m.Serve("--cwd", project, "--interrupt-grace", "120")
	if runtime := c.Must("import sys, subprocess, time").Runtime; runtime.EnvironmentKind != "project_venv" || !strings.HasPrefix(runtime.Executable, project) {
		t.Errorf("runtime: %+v", runtime)
	}
	// On Windows the environment's python.exe is a launcher, and the kernel is its child.
	c.Call(harness.Args{"code": "time.sleep(600)", "timeout": 0.5}).Expect(t, "timed_out", "TimeoutError")
	child := c.Int(`subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid`)
	c.Call(harness.Args{"code": "", "reset": true}).Expect(t, "completed", "")
	harness.Eventually(t, "the child is gone", func() bool { return !harness.Alive(child) })
}
