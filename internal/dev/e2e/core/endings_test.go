package core

import (
	"fmt"
	"testing"
)

func TestTimeoutKeepsVariables(t *testing.T) {
	c := serve(t)
	c.Must("import time; kept = 1")
	r := c.Call(args{"code": "print('step 1')\ntime.sleep(600)", "timeout": 1}).Expect(t, "timed_out", "TimeoutError")
	equal(t, r.Stdout+r.KernelState, "step 1\nalive")
	contains(t, r.Traceback(), "time.sleep(600)")
	contains(t, r.Notice(), "timeout")
	c.Call(args{"code": "try: time.sleep(600)\nexcept KeyboardInterrupt: pass", "timeout": 0.5}).Expect(t, "timed_out", "TimeoutError")
	c.Equal("kept", "1")
}

func TestACellThatDoesNotYieldIsKilled(t *testing.T) {
	c := serve(t, "--interrupt-grace", "0.2")
	for _, cell := range []string{"sum(range(10**13))", "import time\nwhile True:\n    try: time.sleep(600)\n    except KeyboardInterrupt: pass"} {
		r := c.Call(args{"code": "print('last')\n" + cell, "timeout": 1, "reset": true}).Expect(t, "kernel_killed", "KernelKilled")
		equal(t, r.Stdout+r.KernelState, "last\ndead")
	}
}

func TestADeadKernelStaysDeadUntilReset(t *testing.T) {
	c := serve(t)
	c.Must("lost = 1")
	r := c.Exec("import os; print('last words'); os._exit(7)").Expect(t, "kernel_killed", "KernelCrashed")
	equal(t, r.Stdout, "last words\n")
	contains(t, r.Error.Message, "status 7", "reset")
	dead := c.Exec("open('ran', 'w').write('x')").Expect(t, "kernel_killed", "KernelUnavailable")
	contains(t, dead.Error.Message, "reset")
	equal(t, dead.Runtime.Executable != "" && c.ReadFile("ran") == "", true)
	fresh := c.Call(args{"code": "'lost' in globals()", "reset": true})
	equal(t, fmt.Sprint(fresh.Value(), fresh.ExecutionCount), "false1")
}

func TestResetAndExitFlushFiles(t *testing.T) {
	c := serve(t)
	c.Must(`f = open("log.txt", "w"); f.write("kept")`)
	c.Call(args{"code": `import atexit; atexit.register(write, "bye.txt", "bye")`, "reset": true})
	equal(t, c.ReadFile("log.txt"), "kept")
	equal(t, c.Close(), 0)
	equal(t, c.ReadFile("bye.txt"), "bye")
}

func TestCancel(t *testing.T) {
	c := serve(t)
	running := c.SendCall(args{"code": "kept = 1\n" + gated, "timeout": 600})
	queued := c.SendCall(args{"code": "kept = 2"})
	c.AwaitFile("begun")
	c.Cancel(queued)
	c.Cancel(running)
	r := c.Equal("kept", "1")
	equal(t, r.ExecutionCount, 2)
	equal(t, len(r.Earlier) == 1 && r.Earlier[0].Error.Type == "KeyboardInterrupt", true)
	c.Close()
	equal(t, len(c.Unread()), 0)
}

func TestACancelNeverKills(t *testing.T) {
	c := serve(t, "--interrupt-grace", "0")
	id := c.SendCall(args{"timeout": 600, "code": `import os, time
try:
    open("begun", "w").close(); time.sleep(600)
except KeyboardInterrupt:
    open("caught", "w").close()
    while not os.path.exists("go"): time.sleep(0.005)`})
	c.AwaitFile("begun")
	c.Cancel(id)
	c.AwaitFile("caught")
	equal(t, c.Call(args{"code": "1", "wait": 1}).IsError, true) // still busy, well past the grace
	c.WriteFile("go", "")
	c.Equal("1", "1")
}

func TestALateInterruptNeverHitsTheNextCell(t *testing.T) {
	c := serve(t)
	for i := range 200 {
		r := c.Call(args{"code": "sum(range(2000))", "timeout": float64(i+1) / 1e6})
		if r.Status != "completed" && r.Status != "timed_out" {
			t.Fatal(r.Text())
		}
		c.Equal("sum(range(20000)) and 1", "1")
	}
}
