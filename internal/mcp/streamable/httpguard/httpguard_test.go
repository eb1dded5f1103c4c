package httpguard

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// These addresses are only judged, never bound.
func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		config Config
		says   string
	}{
		{Config{Address: "8765"}, ""},
		{Config{Address: "[::1]:0"}, ""},
		{Config{Address: "LocalHost:1"}, ""},
		{Config{Address: ":8765"}, "not a loopback address"},
		{Config{Address: "0.0.0.0:8765"}, "not a loopback address"},
		{Config{Address: "localhost.example:8765"}, "not a loopback address"},
		{Config{Address: "0.0.0.0:8765", Insecure: true}, ""},
		{Config{Address: "0.0.0.0:8765", CertFile: "c", KeyFile: "k"}, ""},
		{Config{Address: "0.0.0.0:8765", CertFile: "c"}, "give both"},
		{Config{Address: "localhost"}, "write HOST:PORT"},
		{Config{Address: "127.0.0.1:65536"}, "write HOST:PORT"},
		{Config{Address: "http://127.0.0.1:1/mcp"}, "write HOST:PORT"},
	} {
		c.config.Idle = time.Minute
		if _, _, err := c.config.checkAddress(); (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v, want %q", c.config, err, c.says)
		}
	}
}

func TestServersThatStartTogetherShareOneToken(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "token")
	tokens := make([]string, 8)
	var group sync.WaitGroup
	for i := range tokens {
		group.Go(func() { tokens[i], _ = loadToken(path, false) })
	}
	group.Wait()
	for _, token := range tokens {
		if token == "" || token != tokens[0] {
			t.Fatalf("got %q", tokens)
		}
	}
}

func TestAShortTokenGuardsOnlyLoopback(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte("\ufeffshort \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if token, err := loadToken(path, true); token != "short" {
		t.Errorf("got %q, %v", token, err)
	}
	if _, err := loadToken(path, false); err == nil {
		t.Error("a network address accepted it")
	}
}

func serve(t *testing.T, idle time.Duration, handler http.HandlerFunc) (dial func(request string) net.Conn) {
	s, err := Listen(Config{Address: "0", TokenFile: filepath.Join(t.TempDir(), "token"), Idle: idle, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Serve(handler) }()
	t.Cleanup(s.Close)
	return func(request string) net.Conn {
		conn, err := net.Dial("tcp", s.listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, strings.ReplaceAll(request, "TOKEN", s.gate.token))
		return conn
	}
}

const head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer TOKEN\r\n"

func TestIdleConnectionsAreClosed(t *testing.T) {
	dial := serve(t, 50*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) })
	for _, sent := range []string{"", head, head + "Content-Length: 9\r\n\r\n{", head + "\r\n"} {
		if _, err := io.ReadAll(dial(sent)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("still open after %q", sent)
		}
	}
}

func TestAReplyThatNobodyReadsIsGivenUp(t *testing.T) {
	failed := make(chan error)
	dial := serve(t, time.Second, func(w http.ResponseWriter, _ *http.Request) {
		var err error
		for piece := make([]byte, 1<<20); err == nil; {
			_, err = w.Write(piece)
		}
		failed <- err
	})
	dial(head + "\r\n")
	if err := <-failed; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
}

func TestConnectionsAreLimited(t *testing.T) {
	dial := serve(t, time.Hour, func(http.ResponseWriter, *http.Request) {})
	answered := func(conn net.Conn) bool {
		n, _ := conn.Read(make([]byte, 1024))
		return n > 0
	}
	var last net.Conn
	for i := range maxConnections {
		if last = dial(head + "\r\n"); !answered(last) {
			t.Fatalf("connection %d was refused", i)
		}
	}
	if answered(dial(head + "\r\n")) {
		t.Fatal("one more was served")
	}
	_ = last.(*net.TCPConn).CloseWrite()
	_, _ = io.ReadAll(last)
	if !answered(dial(head + "\r\n")) {
		t.Fatal("a closed connection did not free its place")
	}
}

func FuzzParseToken(f *testing.F) {
	for _, seed := range []string{"abc\n", "\ufeffabc\r\n", "", "a b", "a\nb", "\xff\xfea\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		token, err := parseToken(text)
		if err != nil {
			return
		}
		with := func(value string) *http.Request { return &http.Request{Header: http.Header{"Authorization": {value}}} }
		if g := (gate{token: token}); !g.hasToken(with("Bearer "+token)) || g.hasToken(with("Bearer ")) {
			t.Fatalf("%q does not work as a token", token)
		}
	})
}
