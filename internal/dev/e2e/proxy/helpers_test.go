//go:build unix

package proxy_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/proxy"
)

func TestMain(m *testing.M) { harness.Main(m) }

type args = harness.Args

// A site is a machine with the scripted child of testdata/proxy.
type site struct {
	*harness.Machine
	command []string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{harness.NewMachine(t), []string{harness.Python(t), "-IS", harness.Testdata(t, "proxy", "child.py")}}
	s.script(args{})
	return s
}

// script sets how the child behaves from its next start.
func (s *site) script(script args) {
	text, _ := json.Marshal(script)
	s.WriteFile("script.json", string(text))
}

func (s *site) stateDir() string { return filepath.Join(s.Home, "state") }

func (s *site) arguments(flags ...string) []string {
	fixed := []string{"proxy", "--name", "child", "--state-dir", s.stateDir(), "--startup-timeout", harness.Patience.String()}
	return slices.Concat(fixed, flags, []string{"--"}, s.command)
}

type client struct {
	*harness.Client
	site *site
}

// launch starts a proxy and sends nothing.
func (s *site) launch(flags ...string) client { return client{s.Start(s.arguments(flags...)...), s} }

// connect does what clients do on connecting.
func (s *site) connect(flags ...string) client {
	c := s.launch(flags...)
	c.Initialize("test", "2025-11-25", args{})
	c.tools()
	return c
}

// warm fills the cache and empties the journal.
func (s *site) warm() {
	s.connect().Close()
	s.WriteFile("journal", "")
}

func initializeParams() args {
	return args{"protocolVersion": "2025-11-25", "capabilities": args{}, "clientInfo": args{"name": "test", "version": "1"}}
}

func (s *site) journal() string { return s.ReadFile("journal") }

func (s *site) expectStarts(want int) {
	s.T.Helper()
	if got := strings.Count("\n"+s.journal(), "\nstart "); got != want {
		s.T.Fatalf("the child started %d times, not %d:\n%.3000s", got, want, s.journal())
	}
}

// received lists the methods that the child has read, each marked with * if its id was private.
func (s *site) received() string {
	var methods []string
	for line := range strings.Lines(s.journal()) {
		var m harness.Message
		if json.Unmarshal([]byte(line), &m) != nil || m.Method == "" {
			continue
		}
		if strings.Contains(string(m.ID), "amkernel-proxy-") {
			m.Method += "*"
		}
		methods = append(methods, m.Method)
	}
	return strings.Join(methods, " ")
}

type outcome struct {
	Pid, Calls int
	Family     []int
	Argv       []string
}

func (c client) send(action string, arguments args) int {
	return c.Send("tools/call", args{"name": action, "arguments": arguments})
}

func (c client) call(action string, arguments args) outcome {
	c.T.Helper()
	return result[outcome](c.T, c.Await(c.send(action, arguments)))
}

func (c client) tools() string {
	c.T.Helper()
	var names []string
	for _, tool := range result[struct{ Tools []struct{ Name string } }](c.T, c.Request("tools/list", nil)).Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func (c client) takeMethod(method string) harness.Message {
	c.T.Helper()
	return c.Take(func(m harness.Message) bool { return m.Method == method })
}

// expectQuiet checks that nothing came unasked before now.
func (c client) expectQuiet() {
	c.T.Helper()
	c.Request("ping", nil)
	for _, m := range c.Unread() {
		c.T.Errorf("unexpected message: %.300s", m.Line)
	}
}

func (c client) awaitStatus(what string, holds func(proxy.Status) bool) (found proxy.Status) {
	c.T.Helper()
	harness.Eventually(c.T, "the status shows "+what, func() bool {
		all, _ := proxy.List(c.site.stateDir())
		i := slices.IndexFunc(all, func(s proxy.Status) bool { return s.Pid == c.Cmd.Process.Pid && holds(s) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

func (c client) awaitState(state proxy.State) proxy.Status {
	c.T.Helper()
	return c.awaitStatus(string(state), func(s proxy.Status) bool { return s.State == state })
}

func awaitGone(t testing.TB, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		harness.Eventually(t, "process "+strconv.Itoa(pid)+" is gone", func() bool { return !harness.Alive(pid) })
	}
}

func result[T any](t testing.TB, m harness.Message) (value T) {
	t.Helper()
	if err := json.Unmarshal(m.Result, &value); err != nil {
		t.Fatalf("no result: %.500s", m.Line)
	}
	return value
}

func expectError(t testing.TB, m harness.Message, code int, parts ...string) {
	t.Helper()
	if m.Error == nil || m.Error.Code != code {
		t.Fatalf("want error %d, got %.500s", code, m.Line)
	}
	harness.Contains(t, m.Error.Message, parts...)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\ngot  %v\nwant %v", what, got, want)
	}
}

func (c client) awaitIdle() {
	c.T.Helper()
	c.awaitStatus("nothing pending", func(s proxy.Status) bool { return s.State == proxy.Running && s.Pending == 0 })
}
