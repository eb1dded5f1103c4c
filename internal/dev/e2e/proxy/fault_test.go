//go:build unix

package proxy_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/proxy"
)

func TestFaultFailsWhatIsPendingAndRetriesNothing(t *testing.T) {
	for action, cause := range map[string]string{"exit": "exit status 7", "close": "closed its output", "endless": "longer than 16 MiB"} {
		t.Run(action, func(t *testing.T) {
			s := newSite(t)
			c := s.connect("--profile=restartable")
			pid := c.call("say", args{"lines": []string{`{"jsonrpc":"2.0","id":"q","method":"roots/list"}`}}).Pid
			c.takeMethod("roots/list")
			ids := []int{c.send("nothing", args{"silent": true}), c.send(action, args{})}
			for _, id := range ids {
				expectError(t, c.Await(id), -32001, cause)
			}
			harness.Contains(t, c.takeMethod("notifications/cancelled").Line, `"requestId":"q"`)
			equal(t, "calls in the new child", c.call("nothing", args{}).Calls, 1)
			equal(t, "old child alive", harness.Alive(pid), false)
			c.SendLine(`{"jsonrpc":"2.0","id":"q","result":{"late":true}}`)
			c.call("nothing", args{})
			equal(t, "the late answer reached the new child", strings.Contains(s.journal(), "late"), false)
			c.expectQuiet()
		})
	}
}

func TestAnswerWrittenBeforeACrashArrives(t *testing.T) {
	c := newSite(t).connect()
	awaitGone(t, c.call("family", args{"then": "exit"}).Family...)
	c.awaitState(proxy.Lost)
	c.expectQuiet()
}

func TestLostState(t *testing.T) {
	kill := func(c client) {
		pid := result[outcome](c.T, c.Request("resources/read", args{"uri": "a:b"})).Pid
		c.awaitIdle()
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			c.T.Fatal(err)
		}
	}
	expectLost := func(c client) {
		c.awaitState(proxy.Lost)
		expectError(c.T, c.Request("tools/list", nil), -32003, "SIGKILL")
		expectError(c.T, c.Await(c.send("nothing", args{})), -32003)
		c.site.expectStarts(1)
	}
	t.Run("session after a call", func(t *testing.T) {
		c := newSite(t).connect()
		c.call("nothing", args{})
		kill(c)
		expectLost(c)
	})
	t.Run("subscription", func(t *testing.T) {
		c := newSite(t).connect("--profile=restartable")
		c.Request("resources/subscribe", args{"uri": "a:b"})
		kill(c)
		expectLost(c)
	})
	t.Run("none in a session before a call", func(t *testing.T) {
		c := newSite(t).connect()
		kill(c)
		c.awaitState(proxy.Down)
		equal(t, "calls", c.call("nothing", args{}).Calls, 1)
	})
}

func TestFailedStart(t *testing.T) {
	t.Run("missing program", func(t *testing.T) {
		s := newSite(t)
		s.command = []string{"./no-such-server"}
		c := s.launch()
		for range 2 {
			expectError(t, c.Request("initialize", initializeParams()), -32001, "no-such-server", "no such file")
		}
		equal(t, "exit status", c.Close(), 0)
	})
	t.Run("timeout", func(t *testing.T) {
		s := newSite(t)
		s.warm()
		s.script(args{"initialize": "ignore"})
		c := s.connect("--startup-timeout=0.2")
		expectError(t, c.Await(c.send("nothing", args{})), -32001, "--startup-timeout")
		c.awaitStatus("no process", func(s proxy.Status) bool { return s.State == proxy.Down && s.Processes == 0 })
		equal(t, "the call reached the child", strings.Contains(s.received(), "tools/call"), false)
	})
	for how, cause := range map[string]string{"exit": "exit status 7", "refuse": "refuses"} {
		t.Run(how, func(t *testing.T) {
			s := newSite(t)
			s.warm()
			s.script(args{"initialize": how})
			c := s.connect()
			expectError(t, c.Await(c.send("nothing", args{})), -32001, cause)
			s.script(args{})
			equal(t, "calls once it starts", c.call("nothing", args{}).Calls, 1)
		})
	}
	t.Run("the client's own initialize is refused", func(t *testing.T) {
		s := newSite(t)
		s.script(args{"initialize": "refuse"})
		c := s.launch()
		first, second := c.Send("initialize", initializeParams()), c.send("nothing", args{})
		expectError(t, c.Await(first), -32602)
		expectError(t, c.Await(second), -32002)
		expectError(t, c.Request("initialize", initializeParams()), -32602)
	})
}

func TestStalledChild(t *testing.T) {
	padding := strings.Repeat("x", 12<<20)
	t.Run("requests are refused past the backlog", func(t *testing.T) {
		s := newSite(t)
		c := s.connect()
		ids := []int{c.send("stall", args{})}
		for range 3 {
			ids = append(ids, c.send("nothing", args{"padding": padding}))
		}
		expectError(t, c.Await(ids[3]), -32001, "not sent")
		c.Request("ping", nil)
		s.WriteFile("go", "")
		for i, id := range ids[:3] {
			equal(t, "place in order", result[outcome](t, c.Await(id)).Calls, i+1)
		}
	})
	t.Run("requests are refused past 65,536 in flight", func(t *testing.T) {
		c := newSite(t).connect()
		child := c.call("nothing", args{}).Pid
		c.send("stall", args{})
		var flood strings.Builder
		for i := range 65535 {
			fmt.Fprintf(&flood, `{"jsonrpc":"2.0","id":"%d","method":"x"}`+"\n", i)
		}
		c.SendLine(flood.String())
		expectError(t, c.Await(c.send("nothing", args{})), -32001, "65536 requests in flight", "not sent")
		c.expectQuiet()
		c.Kill()
		awaitGone(t, child)
	})
	t.Run("a notification past the backlog ends it", func(t *testing.T) {
		c := newSite(t).connect()
		id := c.send("stall", args{})
		for range 3 {
			c.Notify("notifications/custom", args{"padding": padding})
		}
		expectError(t, c.Await(id), -32001, "backlog")
	})
}

func TestStalledClientHoldsTheChildBackAndLosesNothing(t *testing.T) {
	s := newSite(t)
	cmd := s.Command(s.arguments()...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	const lines = 40 // of 1 MiB
	fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"flood","arguments":{"lines":%d}}}
`, lines)
	flooded := func() int { n, _ := strconv.Atoi(s.ReadFile("flooded")); return n }
	harness.Eventually(t, "the backlog is full", func() bool { return flooded() >= 31 })
	// More than a pipe holds, so this returns only if the proxy still reads.
	fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":3,"method":"ping"}
{"jsonrpc":"2.0","method":"notifications/custom","params":{"padding":"%s"}}
`, strings.Repeat("x", 1<<20))
	if flooded() > 32 {
		t.Errorf("the proxy took %d MiB from the child", flooded())
	}
	var ids []string
	notifications := 0
	for reader := bufio.NewReader(stdout); !slices.Contains(ids, "2"); {
		line, err := reader.ReadBytes('\n')
		var m harness.Message
		if err == io.EOF || json.Unmarshal(line, &m) != nil {
			t.Fatalf("broken output: %.100s", line)
		}
		if m.Method == "" {
			ids = append(ids, string(m.ID))
		} else {
			notifications++
		}
	}
	equal(t, "answers", strings.Join(ids, " "), "1 3 2")
	equal(t, "notifications", notifications, lines)
}

func TestNoProcessIsLeft(t *testing.T) {
	signal := func(sig syscall.Signal) func(client) {
		return func(c client) { _ = c.Cmd.Process.Signal(sig) }
	}
	for name, end := range map[string]func(client){
		"end of input": func(c client) { c.Stdin.Close() },
		"SIGINT":       signal(syscall.SIGINT),
		"SIGTERM":      signal(syscall.SIGTERM),
		"SIGHUP":       signal(syscall.SIGHUP),
		"SIGKILL":      signal(syscall.SIGKILL),
	} {
		for state, idle := range map[proxy.State]string{proxy.Running: "--idle-seconds=0", proxy.Paused: briefly} {
			t.Run(name+" while "+string(state), func(t *testing.T) {
				s := newSite(t)
				s.script(args{"stubborn": state == proxy.Running})
				c := s.connect(idle)
				family := c.call("family", args{}).Family
				c.awaitState(state)
				end(c)
				if status := c.Wait(); name != "SIGKILL" {
					equal(t, "exit status", status, 0)
				}
				awaitGone(t, family...)
				left, _ := proxy.List(s.stateDir())
				equal(t, "proxies listed", len(left), 0)
				equal(t, "status files", len(s.stateFiles("*.status"))+len(s.stateFiles("*.lock")), 0)
			})
		}
	}
}
