// Package httpguard is the HTTP server in front of the MCP endpoint: who may connect, and how much they may hold.
package httpguard

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

const (
	// Path is the only path that is served.
	Path = "/mcp"
	// MaxBody matches the longest line that standard input takes.
	MaxBody = 16 << 20

	maxHeader     = 32 << 10
	headerTimeout = 10 * time.Second
)

// Config is what the user chose.
type Config struct {
	Address           string // HOST:PORT, or PORT alone for 127.0.0.1
	TokenFile         string
	CertFile, KeyFile string
	Insecure          bool          // allows a non-loopback address without TLS
	Hosts             []string      // further names that clients may put in Host
	Idle              time.Duration // how long a connection may wait between requests, take to send one, or leave a reply unread
	Log               *slog.Logger
}

// A Server is bound to its address, and answers once Serve is called.
type Server struct {
	URL string

	listener net.Listener
	http     *http.Server
	gate     gate
}

// Listen checks the configuration, binds the address and reads or makes the token.
func Listen(config Config) (*Server, error) {
	host, port, err := config.checkAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{gate: gate{hosts: []string{host}, log: config.Log}}
	for _, name := range config.Hosts {
		s.gate.hosts = append(s.gate.hosts, hostOf(name))
	}
	var secure *tls.Config
	if config.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use --tls-cert %s with --tls-key %s: %w", config.CertFile, config.KeyFile, err)
		}
		// HTTP/1.1 only: with one request to a connection, the limits on connections bound requests too.
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}
		s.gate.certificate = pair.Leaf
	}
	if s.gate.token, err = loadToken(config.TokenFile, isLoopback(host)); err != nil {
		return nil, fmt.Errorf("cannot use the token file %s: %w", config.TokenFile, err)
	}
	if readableByOthers(config.TokenFile) {
		config.Log.Warn("other users can read the token file, and so run code as you; chmod 600 it", "path", config.TokenFile)
	}
	bound, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve --http %s: %w", config.Address, err)
	}
	s.listener = &boundedListener{TCPListener: bound.(*net.TCPListener), stall: config.Idle, log: config.Log}
	scheme := "http"
	if secure != nil {
		scheme, s.listener = "https", tls.NewListener(s.listener, secure)
	}
	s.URL = scheme + "://" + net.JoinHostPort(cmp.Or(host, "localhost"), strconv.Itoa(bound.Addr().(*net.TCPAddr).Port)) + Path
	s.http = &http.Server{
		Handler:                      &s.gate,
		MaxHeaderBytes:               maxHeader,
		ReadHeaderTimeout:            min(headerTimeout, config.Idle),
		ReadTimeout:                  config.Idle, // ends with the body, so it does not limit a cell
		IdleTimeout:                  config.Idle,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug),
	}
	return s, nil
}

// Serve hands each admitted request to next, until Close.
func (s *Server) Serve(next http.Handler) error {
	s.gate.next = next
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close stops listening and drops every connection.
func (s *Server) Close() {
	_ = s.http.Close()
	_ = s.listener.Close() // in case Serve was never called
}

func (c Config) checkAddress() (host, port string, err error) {
	address := strings.TrimSpace(c.Address)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	host, port, err = net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("--http %q is not an address; write HOST:PORT, such as 127.0.0.1:8765", c.Address)
	case (c.CertFile == "") != (c.KeyFile == ""):
		err = errors.New("--tls-cert and --tls-key go together; give both")
	case !isLoopback(host) && c.CertFile == "" && !c.Insecure:
		err = fmt.Errorf("--http %s is not a loopback address, so the token, code and output would cross the network unencrypted; "+
			"give --tls-cert and --tls-key, or --http-insecure if something else protects the connection", c.Address)
	case c.Idle <= 0:
		err = errors.New("--http-idle must be above 0")
	}
	return host, port, err
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}
