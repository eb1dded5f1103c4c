// Package gateway is the HTTP proxy that gives a sandbox its allowed hosts. It runs outside, where names are resolved.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Address is where a kernel finds the gateway, on the sandbox's own loopback. It is fixed, as restored objects remember it.
const Address = "127.0.0.1:3128"

const (
	maxConnections = 256 // of one kernel; further ones wait
	maxHeaderBytes = 64 << 10
	connectTimeout = 30 * time.Second
)

// A Watcher has the last word on each connection, and hears of the refused ones.
type Watcher interface {
	// Permit is given "host:port", and then the other names that it has.
	Permit(ctx context.Context, kernel string, names []string) error
	Refused(kernel, target, reason string)
}

// A Gateway serves all kernels of a server.
type Gateway struct {
	hosts    *Hosts
	watcher  Watcher
	resolve  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	upstream func(*http.Request) (*url.URL, error) // the operator's own proxy
}

func New(hosts *Hosts, watcher Watcher) *Gateway {
	return &Gateway{hosts, watcher, net.DefaultResolver.LookupNetIP, http.ProxyFromEnvironment}
}

// OpensLoopback reports whether the operator has named this machine's loopback, which then takes the place of the sandbox's own.
func (g *Gateway) OpensLoopback() bool { return g.hosts.loopback }

// Serve answers one kernel until ctx ends, and then closes the listener and all its connections.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener, kernel string) {
	silent := log.New(io.Discard, "", 0) // every failure goes to the program that asked
	transport := &http.Transport{
		Proxy:              func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).upstream, nil },
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return routeOf(ctx).dialFirstHop(ctx) },
		DisableCompression: true, MaxIdleConns: 32, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: connectTimeout,
	}
	defer transport.CloseIdleConnections()
	forwarder := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: silent,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			unreachable(w, routeOf(r.Context()).target, err)
		},
	}
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return ctx }, MaxHeaderBytes: maxHeaderBytes, ErrorLog: silent,
		ReadHeaderTimeout: connectTimeout, IdleTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch way := g.admit(w, r, kernel); {
			case way == nil:
			case r.Method == http.MethodConnect:
				way.tunnel(ctx, w)
			default:
				forwarder.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), routeKey{}, way)))
			}
		}),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	_ = server.Serve(&limitedListener{listener, ctx.Done(), make(chan struct{}, maxConnections)})
}

// admit returns the way to a request's host, or answers the request itself and returns nil.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request, kernel string) *route {
	scheme, port := "https", r.URL.Port()
	if r.Method != http.MethodConnect {
		scheme, port = "http", cmp.Or(port, "80")
		if r.URL.Scheme != scheme {
			answer(w, http.StatusBadRequest, "This is the sandbox's proxy, which takes CONNECT and http:// URLs")
			return nil
		}
	}
	to, err := parseTarget(r.URL.Hostname(), port)
	if err != nil {
		g.refuse(w, kernel, fmt.Sprintf("%.100s", r.URL.Host), err.Error())
		return nil
	}
	way, err := g.plan(r.Context(), scheme, to)
	if reason, refused := errors.AsType[refusal](err); refused {
		g.refuse(w, kernel, to.String(), string(reason))
		return nil
	} else if err != nil {
		unreachable(w, to, err)
		return nil
	}
	if err := g.watcher.Permit(r.Context(), kernel, way.names()); err != nil {
		answer(w, http.StatusForbidden, err.Error())
		return nil
	}
	return way
}

func (g *Gateway) refuse(w http.ResponseWriter, kernel, target, reason string) {
	g.watcher.Refused(kernel, target, reason)
	answer(w, http.StatusForbidden, fmt.Sprintf("The sandbox refused %s: %s", target, reason))
}

func unreachable(w http.ResponseWriter, to target, err error) {
	answer(w, http.StatusBadGateway, fmt.Sprintf("The sandbox's proxy cannot reach %s: %v", to, err))
}

// answer puts the text into the status line too, which is all that most programs show of a failed CONNECT.
func answer(w http.ResponseWriter, status int, text string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%[2]s\n", status, text, len(text)+1)
	closeWrite(conn)
	_, _ = io.Copy(io.Discard, conn) // closing on an unread upload would reset the connection, and lose the answer
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}

// A limitedListener keeps a kernel from using up the server's descriptors.
type limitedListener struct {
	net.Listener
	ended <-chan struct{}
	slots chan struct{}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.ended:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.slots
		return nil, err
	}
	return &countedConn{conn, sync.OnceFunc(func() { <-l.slots })}, nil
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c *countedConn) CloseWrite() error {
	closeWrite(c.Conn)
	return nil
}
