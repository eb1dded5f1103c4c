//go:build unix

package proxy_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestConnectingIsServedFromTheCache(t *testing.T) {
	s := newSite(t)
	connect := func() (lines []string) {
		c := s.launch()
		defer c.Close()
		lines = append(lines, string(c.Initialize("test", "2025-11-25", args{}).Result))
		lines = append(lines, string(c.Request("tools/list", args{"_meta": args{"progressToken": c.Cmd.Process.Pid}}).Result))
		expectError(t, c.Request("prompts/list", nil), -32601, "no prompts")
		result[args](t, c.Request("logging/setLevel", args{"level": "debug"}))
		c.Notify("notifications/roots/list_changed", args{})
		c.expectQuiet()
		return lines
	}
	cold, cached := connect(), connect()
	s.expectStarts(1)
	equal(t, "cached answers", strings.Join(cached, "\n"), strings.Join(cold, "\n"))
	harness.Contains(t, cached[1], `"big": 1180591620717411303424`)
}

func TestPingNeverStartsTheChild(t *testing.T) {
	s := newSite(t)
	equal(t, "answer", string(s.launch().Request("ping", nil).Result), "{}")
	s.expectStarts(0)
}

func TestPassingErrorsAreNotCached(t *testing.T) {
	s := newSite(t)
	for starts := 1; starts <= 2; starts++ {
		c := s.connect()
		expectError(t, c.Request("resources/list", nil), -32603)
		c.Close()
		s.expectStarts(starts)
	}
}

func TestFirstRequestReplaysTheSessionAndKeepsTheOrder(t *testing.T) {
	s := newSite(t)
	s.warm()
	s.script(args{"initialize": "stall"})
	c := s.connect()
	expectError(t, c.Request("logging/setLevel", args{"level": "loud"}), -32602)
	c.Request("logging/setLevel", args{"level": "info"})
	c.Request("logging/setLevel", args{"level": "error"})
	c.Notify("notifications/custom", args{})
	var ids []int
	for range 50 {
		ids = append(ids, c.send("nothing", args{}))
	}
	c.Request("ping", nil)
	s.WriteFile("go", "")
	for i, id := range ids {
		equal(t, "place in order", result[outcome](t, c.Await(id)).Calls, i+1)
	}
	equal(t, "what the child read", s.received(),
		"initialize* notifications/initialized logging/setLevel* tools/list* notifications/custom"+strings.Repeat(" tools/call", 50))
	harness.Contains(t, s.journal(), `"level":"error"`, `"clientInfo":{"name":"test","version":"1"}`)
	c.expectQuiet()
}

func TestCacheKey(t *testing.T) {
	changes := map[string]func(*site) client{
		"command": func(s *site) client {
			s.command = append(s.command, "extra")
			return s.connect()
		},
		"environment": func(s *site) client {
			s.Env = append(s.Env, "TOKEN=other")
			return s.connect()
		},
		"directory": func(s *site) client {
			s.Workspace = filepath.Join(s.Workspace, "other")
			s.script(args{})
			return s.connect()
		},
		"client": func(s *site) client {
			c := s.launch()
			c.Initialize("test", "2025-11-25", args{"roots": args{}})
			return c
		},
		"page": func(s *site) client {
			c := s.connect()
			c.Request("tools/list", args{"cursor": "next"})
			return c
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.warm()
			change(s).Close()
			s.expectStarts(1)
		})
	}
	t.Run("ignored variable", func(t *testing.T) {
		s := newSite(t)
		s.warm()
		s.Env = append(s.Env, "CHAT=2")
		s.connect("--ignore-env", "CHAT").Close()
		s.expectStarts(0)
	})
}

func TestChangedAnswersRefreshTheCache(t *testing.T) {
	s := newSite(t)
	s.warm()
	s.script(args{"tools": []string{"new"}, "version": "2"})
	c := s.connect()
	equal(t, "tools before the start", c.tools(), "first")
	c.call("nothing", args{})
	c.takeMethod("notifications/tools/list_changed")
	c.expectQuiet()
	c.Close()

	c = s.launch()
	harness.Contains(t, c.Initialize("test", "2025-11-25", args{}).Line, `"version": "2"`)
	equal(t, "cached tools", c.tools(), "new")
	s.expectStarts(1)
}

func TestASessionsOwnListIsNotCached(t *testing.T) {
	for name, announce := range map[string]bool{"announced": true, "unannounced": false} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			c := s.connect()
			c.call("add", args{"name": "mine", "announce": announce})
			if announce {
				c.takeMethod("notifications/tools/list_changed")
			} else {
				equal(t, "this session's tools", c.tools(), "first mine")
			}
			c.Close()
			equal(t, "the next session's tools", s.connect().tools(), "first")
			s.expectStarts(2)
		})
	}
}

func TestOlderServerMeetsNewerClient(t *testing.T) {
	connect := func(s *site) (c client, probe int) {
		c = s.launch()
		c.UseStateless("test", args{})
		probe = c.Send("server/discover", nil)
		c.Meta = nil
		return c, probe
	}
	t.Run("its refusal is cached", func(t *testing.T) {
		s := newSite(t)
		s.script(args{"server/discover": "refuse"})
		for range 2 {
			c, probe := connect(s)
			expectError(t, c.Await(probe), -32602)
			expectError(t, c.Request("tools/list", nil), -32002)
			c.Initialize("test", "2025-11-25", args{})
			equal(t, "tools", c.tools(), "first")
			c.Close()
		}
		s.expectStarts(1)
	})
	t.Run("its silence holds nothing up", func(t *testing.T) {
		s := newSite(t)
		s.script(args{"server/discover": "ignore"})
		c, _ := connect(s)
		c.Initialize("test", "2025-11-25", args{})
		c.call("nothing", args{})
		c.awaitIdle()
	})
}

func TestStatelessClient(t *testing.T) {
	s := newSite(t)
	connect := func() (client, int) {
		c := s.launch()
		c.UseStateless("test", args{})
		result[args](t, c.Request("server/discover", nil))
		listen := c.Send("subscriptions/listen", args{"notifications": args{"toolsListChanged": true}})
		harness.Contains(t, strings.ReplaceAll(c.Next().Line, " ", ""), "acknowledged", `subscriptionId":2`, `"toolsListChanged":true`)
		equal(t, "tools", c.tools(), "first")
		return c, listen
	}
	c, _ := connect()
	c.Close()
	s.WriteFile("journal", "")
	s.script(args{"tools": []string{"new"}})

	c, listen := connect()
	c.Cancel(listen)
	c.Close()
	c, _ = connect()
	s.expectStarts(0)
	c.call("nothing", args{})
	equal(t, "what the child read", s.received(), "server/discover* subscriptions/listen tools/list* tools/call")
	harness.Contains(t, c.takeMethod("notifications/tools/list_changed").Line, `subscriptionId":2`)
	c.expectQuiet()
}

func TestStatelessClientNeedsNoHandshake(t *testing.T) {
	c := newSite(t).launch()
	c.UseStateless("test", args{})
	equal(t, "calls", c.call("nothing", args{}).Calls, 1)
	c.expectQuiet()
}

func TestListIsCachedOnlyForItsLifetime(t *testing.T) {
	for ttl, starts := range map[float64]int{0.001: 1, 3.6e6: 0, 0: 0} {
		t.Run(fmt.Sprint(ttl), func(t *testing.T) {
			s := newSite(t)
			s.script(args{"list": args{"ttlMs": ttl}})
			s.warm()
			s.connect()
			s.expectStarts(starts)
		})
	}
}
