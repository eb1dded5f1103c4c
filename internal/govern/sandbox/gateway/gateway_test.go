package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// These are only matched. Nothing connects to them.
func TestWhatAGlobAllows(t *testing.T) {
	for glob, targets := range map[string]map[string]bool{
		"Example.test.":             {"example.test:443": true, "EXAMPLE.test.:080": true, "a.example.test:443": false, "example.test.x:443": false},
		"*.example.test:{80,443}":   {"a.b.example.test:443": true, "a.example.test:22": false, "example.test:443": false, "aexample.test:80": false},
		"10.0.*":                    {"10.0.0.1:1": true, "[::ffff:10.0.0.1]:1": true, "10.0.example.test:1": false, "10.1.0.1:1": false},
		"[0:0:0:0:0:0:0:1]:80":      {"[::1]:80": true, "[::1]:81": false},
		"{localhost,127.0.0.1}:80x": nil,
		"*": {
			"example.test:1": true, "203.0.113.1:1": true, "127.0.0.1:1": false, "127.1:1": false, "0x7f000001:1": false, "2130706433:1": false,
			"0.0.0.0:1": false, "192.168.0.1:1": false, "169.254.0.1:1": false, "100.64.0.1:1": false, "[fd00::1]:1": false, "[::]:1": false,
			"[::ffff:127.0.0.1]:1": false, "[64:ff9b::a00:1]:1": false, "[2002:a00:1::]:1": false, "[fe80::1%lo]:1": false,
		},
		"https://example.test": nil, "a.test,b.test": nil, "a.test b.test": nil, "10.0.0.0/8": nil, "": nil, "a.test:0": nil, ".test": nil, "bücher.test": nil,
	} {
		hosts, err := ParseHosts([]string{glob})
		if (err != nil) != (targets == nil) {
			t.Errorf("%q: %v", glob, err)
			continue
		}
		for text, want := range targets {
			host, port, _ := net.SplitHostPort(text)
			if to, err := parseTarget(host, port); (err == nil && hosts.allows(to)) != want {
				t.Errorf("%s for %s: want %v", glob, text, want)
			}
		}
	}
}

func FuzzHosts(f *testing.F) {
	f.Add("*.example.test:{80,443}", "a.example.test", "443")
	f.Add("[::*]:8?", "::1", "80")
	f.Fuzz(func(t *testing.T, glob, host, port string) {
		hosts, globErr := ParseHosts([]string{glob})
		to, err := parseTarget(host, port)
		if globErr == nil && err == nil && hosts.allows(to) && to.address.IsLoopback() && !strings.ContainsAny(glob, digits+":") {
			t.Errorf("%q, which names no address, allows %s", glob, to)
		}
	})
}

// A rig is a gateway whose names all lead to loopback, with a journal of what it did.
type rig struct {
	*Gateway
	address string
	mu      sync.Mutex
	journal []string
}

func (r *rig) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal = append(r.journal, text)
}

func (r *rig) notes() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.journal, "\n")
}

func (r *rig) Permit(context.Context, string, []string) error { return nil }
func (r *rig) Refused(_, target, _ string)                    { r.note("refused " + target) }

func newRig(t *testing.T, upstream *url.URL, globs ...string) *rig {
	hosts, hostsErr := ParseHosts(globs)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(hostsErr, err); err != nil {
		t.Fatal(err)
	}
	r := &rig{address: listener.Addr().String()}
	r.Gateway = &Gateway{hosts, r, func(_ context.Context, _, host string) ([]netip.Addr, error) {
		r.note("resolved " + host)
		if strings.HasPrefix(host, "unknown.") {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
	}, http.ProxyURL(upstream)}
	go r.Serve(t.Context(), listener, "default")
	return r
}

// send writes a request, and any bytes for its tunnel, at once.
func (r *rig) send(t *testing.T, text string) string {
	conn, err := net.Dial("tcp", r.address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, text)
	reply, _ := io.ReadAll(conn)
	return string(reply)
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func get(target string) string {
	return "GET " + target + " HTTP/1.1\r\nHost: other.test\r\nConnection: close\r\n\r\n"
}

func connect(host string) string {
	return "CONNECT " + host + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n" + get("/")
}

func TestNameThatLeadsToAPrivateAddress(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello ", r.Host, r.RequestURI) }))
	defer site.Close()
	address := site.Listener.Addr().String()
	host := strings.Replace(address, "127.0.0.1", "site.test", 1)

	guarded := newRig(t, nil, "site.test")
	for _, request := range []string{connect(host), get("http://" + host)} {
		expect(t, guarded.send(t, request), "403 The sandbox refused "+host, "--allow-host "+address)
	}
	open := newRig(t, nil, "site.test", address)
	expect(t, open.send(t, connect(host)), "200 Connection established", "hello other.test/")
	expect(t, open.send(t, get("http://"+host+"/a%2Fb?c;d")), "hello "+host+"/a%2Fb?c;d")

	unlisted := newRig(t, nil, address)
	expect(t, unlisted.send(t, connect(host)), "403", "--allow-host "+host)
	if got := unlisted.notes(); got != "refused "+host {
		t.Errorf("a name that is not allowed must not be looked up: %s", got)
	}
}

func TestOperatorsOwnProxy(t *testing.T) {
	outer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic YW5uOnB3" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\nouter got %s %s", r.Method, r.RequestURI)
		closeWrite(conn)
		_, _ = io.Copy(io.Discard, conn)
	}))
	defer outer.Close()
	upstream := &url.URL{Scheme: "http", Host: outer.Listener.Addr().String(), User: url.UserPassword("ann", "pw")}
	r := newRig(t, upstream, "*.test")
	expect(t, r.send(t, connect("unknown.test:443")), "outer got CONNECT unknown.test:443")
	expect(t, r.send(t, get("http://unknown.test/x")), "outer got GET http://unknown.test/x")
	expect(t, r.send(t, connect("inner.test:443")), "403", "private address")

	expect(t, newRig(t, &url.URL{Scheme: "http", Host: upstream.Host}, "*.test").send(t, connect("unknown.test:443")), "502", "407")
	expect(t, newRig(t, nil, "*.test").send(t, connect("unknown.test:443")), "502", "cannot be resolved")
}
