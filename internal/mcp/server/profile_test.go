package server

import (
	"strings"
	"testing"
	"time"

	"amkernel/internal/run/scheduler"
)

func TestDefaults(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		client, arguments string
		timeout, wait     time.Duration
	}{
		{"a program", `{"code":"1"}`, 30 * s, scheduler.UntilDone},
		{"claude-code", `{"code":"1"}`, time.Hour, 30 * s},
		{"claude-code", `{"code":"1","timeout":null,"wait":90}`, time.Hour, 90 * s},
		{"claude-code", `{"code":"1","timeout":30}`, 30 * s, 600 * s},
		{"claude-code", `{"code":""}`, time.Hour, 600 * s},
		{"codex-mcp-client", `{"code":"1"}`, time.Hour, 25 * s},
		{"local-agent-mode-amkernel", `{"code":"time.sleep(70)","timeout":300}`, 300 * s, 50 * s},
	} {
		call, err := parseArguments([]byte(c.arguments))
		profileOf(c.client).fillDefaults(&call)
		if err != nil || call.Timeout != c.timeout || call.Wait != c.wait || call.ForAgent == (c.client == "a program") {
			t.Errorf("%s from %s: got %+v, %v", c.arguments, c.client, call, err)
		}
	}
}

func FuzzRoots(f *testing.F) {
	f.Add("file:///c%3A/Users/me")
	f.Add("file://server/share?x#y")
	f.Fuzz(func(t *testing.T, uri string) {
		unix, windows := pathOf(uri, "linux"), pathOf(uri, "windows")
		if unix+windows != "" && !strings.HasPrefix(strings.ToLower(uri), "file:") || strings.Contains(windows, "/") {
			t.Fatalf("%q gave %q and %q", uri, unix, windows)
		}
	})
}

func TestRootsBecomePaths(t *testing.T) {
	for _, c := range [][3]string{
		{"linux", "file:///home/a%20b/%C3%A9", "/home/a b/é"},
		{"linux", "file://localhost/srv", "/srv"},
		{"linux", "file://elsewhere/srv", ""},
		{"linux", "vscode-remote://ssh/srv", ""},
		{"linux", "file:///100%", ""},
		{"windows", "file:///c%3A/Users/me", `c:\Users\me`},
		{"windows", "file://C:/Users/me", `C:\Users\me`},
		{"windows", "file://server/share/x", `\\server\share\x`},
	} {
		if got := pathOf(c[1], c[0]); got != c[2] {
			t.Errorf("%s on %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}
