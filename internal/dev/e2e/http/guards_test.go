package http

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

func TestWhoIsLetIn(t *testing.T) {
	t.Parallel()
	e := serve(harness.NewMachine(t), "--http-host", "lab.test", "--log-level", "debug")
	own := strings.TrimSuffix(e.url, "/mcp")
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Authorization", "bearer  " + e.token, 200},
		{"Authorization", "", 401},
		{"Authorization", "Bearer ", 401},
		{"Authorization", "Bearer " + e.token + "x", 401},
		{"Authorization", "Basic " + e.token, 401},
		{"Host", "localhost:9", 200},
		{"Host", "[::1]", 200},
		{"Host", "LAB.test:443", 200},
		{"Host", "foreign.test", 403},
		{"Host", "localhost.foreign.test", 403},
		{"Origin", own, 200},
		{"Origin", "http://foreign.test", 403},
		{"Origin", "http://127.0.0.1:1", 403},
		{"Origin", "null", 403},
	} {
		if answer := e.send(http.MethodPost, initialize, c.header, c.value); answer.StatusCode != c.status {
			t.Errorf("%s: %s gave %s", c.header, c.value, answer.Status)
		}
	}
	a := e.connect("test", "2025-11-25")
	for _, method := range []string{http.MethodGet, http.MethodDelete, http.MethodOptions} {
		answer := e.send(method, "", append(a.headers(), "Authorization", "")...)
		if answer.StatusCode != 401 || answer.Header.Get("WWW-Authenticate") == "" {
			t.Errorf("%s with a session and no token gave %s", method, answer.Status)
		}
	}
	if strings.Contains(e.Stderr(), e.token) {
		t.Error("the log holds the token")
	}
	if info, err := os.Stat(filepath.Join(e.Home, "token")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token file: %v, %v", info, err)
	}
}

func TestBadBodiesLeaveTheSessionUsable(t *testing.T) {
	t.Parallel()
	a := serve(harness.NewMachine(t)).connect("test", "2025-11-25")
	for body, code := range map[string]int{"": -32700, "{oops": -32700, strings.Repeat("[", 1<<20): -32700, "{}": -32600, "[]": -32600} {
		answer := a.send(http.MethodPost, body, a.headers()...)
		if message := answer.response(); answer.StatusCode != 400 || message.Error == nil || message.Error.Code != code {
			t.Errorf("%.20q gave %s: %s", body, answer.Status, message.Line)
		}
	}
	if answer := a.send(http.MethodPost, strings.Repeat(" ", 16<<20+1), a.headers()...); answer.StatusCode != 413 {
		t.Errorf("a body past the limit gave %s", answer.Status)
	}
	if message := a.request("no/such", args{}).response(); message.Error == nil || message.Error.Code != -32601 {
		t.Errorf("an unknown method gave %s", message.Line)
	}
	if answer := a.send(http.MethodPost, "\ufeff"+initialize+"\r\n"); answer.StatusCode != 200 {
		t.Errorf("a byte order mark gave %s", answer.Status)
	}
	// Escapes make the largest cell six times its size on the wire.
	a.must("#" + strings.Repeat("<", 1<<20-1))
}

func TestACellOutlastsTheIdleLimit(t *testing.T) {
	t.Parallel()
	e := serve(harness.NewMachine(t), "--http-idle", "1")
	e.web.Transport = &http.Transport{DisableKeepAlives: true}
	e.connect("test", stateless).must("import time; time.sleep(1.5)")
}

func TestRefusalsAtTheStart(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	taken := strings.TrimSuffix(strings.TrimPrefix(serve(m).url, "http://"), "/mcp")
	m.WriteFile("empty", "\n")
	for flags, says := range map[string]string{
		// The empty token file is a second stop, so that a fault in the first never opens a port.
		"--http 0.0.0.0:0 --token-file empty":     "--http-insecure",
		"--http 0 --token-file empty":             "it is empty",
		"--http 0 --tls-cert gone --tls-key gone": "--tls-cert",
		"--http " + taken:                         "cannot serve --http " + taken,
	} {
		if _, stderr, status := m.Run(append([]string{"serve"}, strings.Fields(flags)...)...); status == 0 || !strings.Contains(stderr, says) {
			t.Errorf("%s: exit status %d, %s", flags, status, stderr)
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"lab.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	e := serve(m, "--tls-cert", m.WriteFile("cert.pem", string(certificatePEM)),
		"--tls-key", m.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificatePEM)
	e.web.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	e.connect("test", stateless).must("1")
	if answer := e.send(http.MethodPost, initialize, "Host", "lab.test"); answer.StatusCode != 200 || answer.TLS == nil {
		t.Errorf("the certificate's name gave %s", answer.Status)
	}
}

func TestASandboxedCellCannotReadTheToken(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	if _, stderr, status := m.Run("exec", "--sandbox", "workspace", "1"); status != 0 {
		t.Skipf("no sandbox here: %s", stderr)
	}
	e := serve(m, "--sandbox", "workspace")
	reply := e.connect("test", stateless).must(fmt.Sprintf("try:\n    print('got', open(%q).read())\nexcept OSError:\n    print('got nothing')", filepath.Join(m.Home, "token")))
	if !strings.Contains(reply.Stdout, "got") || strings.Contains(reply.Line, e.token) {
		t.Fatal(reply.Text())
	}
}
