//go:build unix

package proxy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/proxy"
)

func TestStatusListsEachProxy(t *testing.T) {
	s := newSite(t)
	busy := s.connect()
	busy.call("family", args{})
	pending := busy.send("nothing", args{"silent": true})
	defer busy.Cancel(pending)
	lazy := s.connect()
	busy.awaitStatus("the call", func(s proxy.Status) bool { return s.Pending == 1 && s.Processes == 5 })
	lazy.awaitState(proxy.Down)

	text, _, _ := s.Run("status", "--state-dir", s.stateDir())
	harness.Contains(t, text, "proxy child", "running, 5 processes, 1 pending, started ", "down, 0 processes, 0 pending")
	text, _, _ = s.Run("status", "--json", "--state-dir", s.stateDir())
	var listed struct{ Proxies []args }
	if err := json.Unmarshal([]byte(text), &listed); err != nil || len(listed.Proxies) != 2 {
		t.Fatalf("want two proxies (%v):\n%s", err, text)
	}
}

func TestStateGoesToTheDataDirectoryByDefault(t *testing.T) {
	s := newSite(t)
	s.Start(append([]string{"proxy", "--name", "plain", "--"}, s.command...)...)
	harness.Eventually(t, "status lists the proxy", func() bool {
		text, stderr, status := s.Run("status")
		if status != 0 {
			t.Fatal(stderr)
		}
		return strings.Contains(text, "proxy plain")
	})
}

func TestDirectoriesAreReadAsAClientsSettingsHoldThem(t *testing.T) {
	s := newSite(t)
	s.Start(append([]string{"proxy", "--name", "quoted", "--data-dir", ` "~/my data" `, "--"}, s.command...)...)
	harness.Eventually(t, "status lists the proxy", func() bool {
		text, _, _ := s.Run("status", "--state-dir", "~/my data/proxy")
		return strings.Contains(text, "proxy quoted")
	})
	for _, flag := range []string{"--data-dir", "--state-dir"} {
		_, stderr, status := s.Run("status", flag, "${userHome}/data")
		if status == 0 || !strings.Contains(stderr, flag+": the client did not expand ${userHome}") {
			t.Errorf("%s: status %d, %s", flag, status, stderr)
		}
	}
}
