package clients

import (
	"strings"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
)

const awaitGate = `
import os, time
print("begun", flush=True)
while not os.path.exists("gate"):
    time.sleep(0.02)
os.remove("gate")
print("ended")
"trained"`

// outlastRequestTimeout finishes a cell that runs for longer than the client waits for any request.
func outlastRequestTimeout(t *testing.T, c *harness.Client) {
	const requestTimeout = 5 * time.Second
	var stdout string
	call := func(code string) harness.Reply {
		reply := c.DecodeReply(c.Request("tools/call", harness.Args{
			"name": "python_exec", "giveUpAfter": requestTimeout.Seconds(),
			"arguments": harness.Args{"code": code, "wait": 1, "timeout": 600},
		}))
		stdout += reply.Stdout
		return reply
	}
	began := time.Now()
	reply := call(awaitGate)
	for time.Since(began) <= requestTimeout {
		reply.Expect(t, "running", "")
		reply = call("")
	}
	c.WriteFile("gate", "")
	for reply.Status == "running" {
		reply = call("")
	}
	if reply.Expect(t, "completed", ""); reply.Value() != `"trained"` || stdout != "begun\nended\n" {
		t.Errorf("the cell gave %s and, over all calls, printed %q", reply.Value(), stdout)
	}
}

// giveUpOnCell lets a request time out, on which the client cancels it.
func giveUpOnCell(t *testing.T, c *harness.Client) {
	for seconds := 0.5; ; seconds *= 2 {
		abandoned := c.Request("tools/call", harness.Args{
			"name": "python_exec", "giveUpAfter": seconds,
			"arguments": harness.Args{"code": "print('begun')\nreached = True\nwhile True: time.sleep(1)", "timeout": 600},
		})
		harness.Contains(t, strings.ToLower(abandoned.Line), "timed out")
		next := c.Must("'reached' in globals()")
		if next.Value() == "false" && seconds < 60 {
			continue // a loaded machine had not yet started the cell
		}
		if len(next.Earlier) != 1 || next.Earlier[0].Error.Type != "KeyboardInterrupt" || next.Earlier[0].Stdout != "begun\n" {
			t.Errorf("the abandoned cell's result is missing from %s", next.Text())
		}
		return
	}
}

// followProgress lets a cell end only once the client has shown its output.
func followProgress(t *testing.T, c *harness.Client) {
	id := c.Send("tools/call", harness.Args{"name": "python_exec", "progress": true, "arguments": harness.Args{"code": awaitGate, "timeout": 600}})
	progress := c.Take(func(m harness.Message) bool { return m.Method == "progress" })
	harness.Contains(t, string(progress.Params), "stdout: begun")
	c.WriteFile("gate", "")
	if live := c.AwaitCall(id).Expect(t, "completed", "").Output.Live; live != "progress" {
		t.Errorf("output.live is %q", live)
	}
}
