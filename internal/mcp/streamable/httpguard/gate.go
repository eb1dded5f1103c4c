package httpguard

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// gate passes a request on only if its Host, Origin, token, path and size are all in order.
type gate struct {
	token       string
	hosts       []string
	certificate *x509.Certificate // nil without TLS
	next        http.Handler
	log         *slog.Logger
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, reason := g.refusal(r)
	if status == 0 {
		r.Header.Del("Authorization") // nothing behind the gate needs it, so nothing can leak it
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		g.next.ServeHTTP(w, r)
		return
	}
	g.log.Info("refused an HTTP request", "status", status, "from", r.RemoteAddr)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="amkernel"`)
	}
	if status == http.StatusRequestEntityTooLarge && r.Header.Get("Expect") == "" {
		// It has the token. Closing while it still writes would show it a reset in place of the reason.
		_, _ = io.CopyN(io.Discard, r.Body, 4*MaxBody)
	}
	w.Header().Set("Connection", "close") // a stranger keeps no connection, and its body is not read
	http.Error(w, reason, status)
}

func (g *gate) refusal(r *http.Request) (status int, reason string) {
	switch {
	case !g.knowsHost(r):
		return http.StatusForbidden, "This Host is not one of the server's names; --http-host adds one."
	case slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool { return !sameOrigin(origin, r.Host) }):
		return http.StatusForbidden, "Requests from a foreign Origin are refused."
	case strings.TrimSuffix(r.URL.Path, "/") != Path:
		return http.StatusNotFound, "The MCP endpoint is " + Path + "."
	case !g.hasToken(r):
		return http.StatusUnauthorized, "Send the header Authorization: Bearer TOKEN, with the token from the server's --token-file."
	case r.ContentLength > MaxBody:
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("A request may have at most %d MiB.", MaxBody>>20)
	}
	return 0, ""
}

// knowsHost stops DNS rebinding. It ignores the port, which tunnels and containers change.
func (g *gate) knowsHost(r *http.Request) bool {
	host := hostOf(r.Host)
	if host == "" {
		return false
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		if address, err := netip.ParseAddr(host); err == nil && address.Unmap() == local.AddrPort().Addr().Unmap() {
			return true
		}
	}
	return isLoopback(host) ||
		slices.ContainsFunc(g.hosts, func(known string) bool { return strings.EqualFold(known, host) }) ||
		g.certificate != nil && g.certificate.VerifyHostname(host) == nil
}

func hostOf(authority string) string { return (&url.URL{Host: authority}).Hostname() }

// sameOrigin ignores which of http and https it is, since a proxy in front may end TLS.
func sameOrigin(origin, authority string) bool {
	from, err := url.Parse(origin)
	if err != nil || from.Scheme != "http" && from.Scheme != "https" {
		return false
	}
	to := url.URL{Host: authority}
	return from.Port() == to.Port() &&
		(strings.EqualFold(from.Hostname(), to.Hostname()) || isLoopback(from.Hostname()) && isLoopback(to.Hostname()))
}

func (g *gate) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Comparing hashes hides the token's length as well as its content.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(g.token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
