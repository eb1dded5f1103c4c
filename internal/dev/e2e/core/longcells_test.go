package core

import (
	"fmt"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// leaveRunning returns once a gated cell has answered `running`, with all that it printed before the gate.
func leaveRunning(t *testing.T, c *harness.Client, call args) (printed string, last harness.Reply) {
	t.Helper()
	call["wait"], call["timeout"] = 0, 600
	first := c.Call(call).Expect(t, "running", "")
	c.AwaitFile("begun")
	last = c.Call(args{"code": "", "wait": 0, "kernel": call["kernel"]}).Expect(t, "running", "")
	return first.Stdout + last.Stdout, last
}

func TestCollectingALongCell(t *testing.T) {
	c := serve(t)
	printed, running := leaveRunning(t, c, args{"code": "print('before')\n" + gated + "print('after')\n42", "title": "training"})
	equal(t, printed, "before\n")
	contains(t, running.Notice(), "<cell 1>", "empty `code`")

	withdrawn := c.Call(args{"code": "open('ran', 'w').write('x')", "wait": 0.05})
	equal(t, withdrawn.IsError, true)
	contains(t, withdrawn.Text(), "did not run", "training")

	collecting := c.SendCall(args{"code": ""})
	c.WriteFile("go", "")
	r := c.AwaitCall(collecting)
	equal(t, fmt.Sprint(r.Stdout, r.Value(), r.ExecutionCount, len(r.Earlier)), "after\n421 0")
	equal(t, c.Must("").ExecutionCount, 2)
	equal(t, c.ReadFile("ran"), "")
}

func TestAnUncollectedResultComesOnceInEarlier(t *testing.T) {
	c := serve(t)
	leaveRunning(t, c, args{"code": gated + "artifact('model', 'weights'); 42"})
	c.WriteFile("go", "")
	r := c.Equal("7", "7")
	if len(r.Earlier) != 1 || r.Earlier[0].Value() != "42" {
		t.Fatal(r.Text())
	}
	equal(t, string(c.ReadArtifact(r.Earlier[0].Artifacts[0])), "weights")
	equal(t, len(c.Must("").Earlier), 0)
}

func TestInterruptAndResetEndALongCell(t *testing.T) {
	for argument, kept := range map[string]string{"interrupt": "true", "reset": "false"} {
		t.Run(argument, func(t *testing.T) {
			c := serve(t)
			leaveRunning(t, c, args{"code": "kept = 1\n" + gated})
			r := c.Call(args{"code": "'kept' in globals()", argument: true})
			equal(t, r.Value(), kept)
			equal(t, len(r.Earlier) == 1 && r.Earlier[0].Status != "completed", true)
		})
	}
}

func TestEachInterruptReachesTheCell(t *testing.T) {
	c := serve(t)
	leaveRunning(t, c, args{"code": `import time
try:
    open("begun", "w").close(); time.sleep(600)
except KeyboardInterrupt:
    open("caught", "w").close(); time.sleep(600)`})
	c.Call(args{"code": "", "interrupt": true, "wait": 0})
	c.AwaitFile("caught")
	equal(t, c.Call(args{"code": "1", "interrupt": true}).Value(), "1")
}

func TestResetEndsACellInNativeCode(t *testing.T) {
	c := serve(t)
	leaveRunning(t, c, args{"code": "open('begun', 'w').close(); sum(range(10**13))"})
	r := c.Call(args{"code": "1", "reset": true})
	equal(t, r.Value()+r.Earlier[0].Error.Type, "1KernelKilled")
	equal(t, strings.Contains(r.Text(), "restore: true"), false)
}

func TestTimeoutAppliesAfterRunning(t *testing.T) {
	c := serve(t)
	c.Must("import time")
	r := c.Call(args{"code": "time.sleep(600)", "timeout": 0.5, "wait": 0})
	for r.Status == "running" {
		r = c.Call(args{"code": ""})
	}
	r.Expect(t, "timed_out", "TimeoutError")
}

func TestTheCellEndsJustAsWaitDoes(t *testing.T) {
	c := serve(t)
	c.Must("import time")
	for i := range 150 {
		r := c.Call(args{"code": fmt.Sprintf("print('a'); time.sleep(0.002); print('b'); %d", i), "wait": float64(i) / 30000})
		printed := r.Stdout
		for r.Status == "running" {
			r = c.Call(args{"code": "", "wait": 0.001})
			printed += r.Stdout
		}
		equal(t, fmt.Sprint(printed, r.Value(), r.ExecutionCount, len(r.Earlier)), fmt.Sprint("a\nb\n", fmt.Sprint(i), i+2, 0))
	}
}

func TestACancelJustAsTheReplyIsWritten(t *testing.T) {
	c := serve(t)
	c.Must("")
	reported := map[int]int{}
	note := func(r harness.Result) {
		for _, each := range append(r.Earlier, r) {
			if each.Status == "completed" || len(each.Error.Traceback) > 0 || strings.Contains(each.Error.Message, "catching") {
				reported[each.ExecutionCount]++
			}
		}
	}
	for i := range 200 {
		id := c.SendCall(args{"code": "1"})
		for range i % 5 {
			c.Request("ping", nil)
		}
		c.Cancel(id)
		note(c.Equal("2", "2").Result)
	}
	last := c.Must("")
	note(last.Result)
	c.Close()
	for _, message := range c.Unread() {
		note(c.DecodeReply(message).Result)
	}
	for execution := 2; execution <= last.ExecutionCount; execution++ {
		if reported[execution] != 1 {
			t.Errorf("execution %d was reported %d times", execution, reported[execution])
		}
	}
}

func TestNamedKernels(t *testing.T) {
	c := serve(t, "--max-kernels", "2")
	leaveRunning(t, c, args{"code": "mine = 1\n" + gated, "kernel": "busy"})
	c.Equal("unsavable = (n for n in []); 'mine' in globals()", "false")
	full := c.Call(args{"code": "1", "kernel": "third"})
	equal(t, full.IsError, true)
	contains(t, full.Text(), "busy, default")
	contains(t, c.Call(args{"code": "", "kernel": "busy", "reset": true}).Notice(), "free")
	equal(t, c.Call(args{"code": "1", "kernel": "third"}).Value(), "1")
}

func TestFreeingAKernelKeepsWhatItOwes(t *testing.T) {
	c := serve(t, "--preview-bytes", "1000") // room for one earlier result in a reply
	leaveRunning(t, c, args{"code": gated, "kernel": "k"})
	second := c.SendCall(args{"code": "open('second', 'w').close(); time.sleep(600)", "kernel": "k", "timeout": 600})
	c.WriteFile("go", "")
	c.AwaitFile("second")
	c.Cancel(second)
	equal(t, len(c.Call(args{"code": "", "kernel": "k", "reset": true}).Earlier), 1)
	c.Call(args{"code": "", "kernel": "other"})
	equal(t, len(c.Call(args{"code": "1", "kernel": "k"}).Earlier), 1)
}
