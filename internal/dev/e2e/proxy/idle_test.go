//go:build unix

package proxy_test

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
	"amkernel/internal/proxy"
)

const briefly = "--idle-seconds=0.05"

func stopped(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return strings.HasPrefix(strings.TrimSpace(string(state)), "T")
}

func TestRestartableEndsTheTreeAndStartsAgain(t *testing.T) {
	s := newSite(t)
	c := s.connect("--profile=restartable", briefly)
	c.Request("logging/setLevel", args{"level": "error"})
	first := c.call("family", args{})
	awaitGone(t, first.Family...)
	harness.Contains(t, s.journal(), "end of input")
	s.WriteFile("journal", "")
	equal(t, "tools", c.tools(), "first")
	s.expectStarts(0)
	equal(t, "calls in the new child", c.call("nothing", args{}).Calls, 1)
	equal(t, "what it read", s.received(), "initialize* notifications/initialized logging/setLevel* tools/list* tools/call")
	c.expectQuiet()
}

func TestSessionEndsTheChildUntilTheFirstCallAndThenPausesIt(t *testing.T) {
	c := newSite(t).connect(briefly)
	awaitGone(t, result[outcome](t, c.Request("resources/read", args{"uri": "a:b"})).Pid)

	first := c.call("family", args{})
	status := c.awaitState(proxy.Paused)
	equal(t, "processes", status.Processes, len(first.Family))
	for _, pid := range first.Family {
		harness.Eventually(t, "the whole tree is stopped", func() bool { return stopped(pid) })
	}
	c.Request("ping", nil)
	equal(t, "stopped after a ping", stopped(first.Pid), true)

	second := c.call("nothing", args{})
	equal(t, "pid", second.Pid, first.Pid)
	equal(t, "calls", second.Calls, 2)
	c.awaitStatus("a resume", func(s proxy.Status) bool { return s.Resumes > 0 && s.ResumeMs > 0 && !s.ResumedAt.IsZero() })
}

func TestWhatKeepsTheChildAwake(t *testing.T) {
	const question = `{"jsonrpc":"2.0","id":"q","method":"roots/list"}`
	// Each hold returns what lets go of it.
	holds := map[string]func(client) func(){
		"a request until it is cancelled": func(c client) func() {
			id := c.send("nothing", args{"silent": true})
			return func() { c.Cancel(id) }
		},
		"the child's request": func(c client) func() {
			c.call("say", args{"lines": []string{question}})
			return func() { c.SendLine(`{"jsonrpc":"2.0","id":"q","result":{}}`) }
		},
		"a resource subscription": func(c client) func() {
			c.Request("resources/subscribe", args{"uri": "a:b"})
			return func() { c.Request("resources/unsubscribe", args{"uri": "a:b"}) }
		},
		"a listen": func(c client) func() {
			id := c.Send("subscriptions/listen", args{"notifications": args{"resourceSubscriptions": []string{"a:b"}}})
			return func() { c.Cancel(id) }
		},
	}
	for name, hold := range holds {
		t.Run(name, func(t *testing.T) {
			c := newSite(t).connect("--profile=restartable", briefly)
			release := hold(c)
			pid := c.call("nothing", args{}).Pid
			time.Sleep(300 * time.Millisecond) // that nothing happens has no event
			equal(t, "pid", c.call("nothing", args{}).Pid, pid)
			release()
			awaitGone(t, pid)
		})
	}
}

// Calls arrive just as the child is being ended or paused.
func TestNoCallIsLostAtTheEdgeOfIdleness(t *testing.T) {
	for _, profile := range []string{"session", "restartable"} {
		t.Run(profile, func(t *testing.T) {
			s := newSite(t)
			c := s.connect("--profile", profile, "--idle-seconds=0.002")
			for i := range 20 {
				c.call("nothing", args{})
				time.Sleep(time.Duration(i) * 200 * time.Microsecond)
			}
			equal(t, "calls that arrived", strings.Count(s.received(), "tools/call"), 20)
			c.expectQuiet()
		})
	}
}

func TestListeningForListChangesOutlastsTheChild(t *testing.T) {
	s := newSite(t)
	c := s.launch("--profile=restartable", briefly)
	c.UseStateless("test", args{})
	c.Send("subscriptions/listen", args{"notifications": args{"toolsListChanged": true}})
	c.takeMethod("notifications/subscriptions/acknowledged")
	equal(t, "tools", c.tools(), "first")
	awaitGone(t, c.call("nothing", args{}).Pid)
	expectError(t, c.Await(c.send("exit", args{})), -32001)

	s.script(args{"tools": []string{"new"}})
	s.WriteFile("journal", "")
	equal(t, "calls after a crash", c.call("nothing", args{}).Calls, 1)
	equal(t, "what the child read", s.received(), "server/discover* subscriptions/listen tools/list* tools/call")
	harness.Contains(t, c.takeMethod("notifications/tools/list_changed").Line, `subscriptionId":1`)
	c.expectQuiet()
}
