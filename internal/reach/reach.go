// Package reach lets cells call other MCP servers. The connections, and so the credentials, stay in this process.
package reach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"amkernel/internal/reach/mcpconfig"
)

// Options say how servers are run.
type Options struct {
	Version   string
	Idle      time.Duration
	Place     func(mcpconfig.Server) (mcpconfig.Server, error) // settles a program's entry, with its Dir, as it is about to start
	StatusDir func() (string, error)                           // where `amkernel status` finds it
	Stderr    *os.File
}

// Servers are shared by all kernels. None is started or connected to before it is used.
type Servers struct {
	all   []*server
	close context.CancelFunc
	links sync.WaitGroup
}

func New(entries []mcpconfig.Server, options Options) *Servers {
	life, end := context.WithCancel(context.Background())
	s := &Servers{close: end}
	for _, entry := range entries {
		s.all = append(s.all, &server{Server: entry, options: options, life: life, links: &s.links})
	}
	return s
}

// Close ends every connection, and returns once no server's process is left.
func (s *Servers) Close() error {
	s.close()
	for _, each := range s.all {
		each.mu.Lock() // a link that is being made is counted by now
		each.link = nil
		each.mu.Unlock()
	}
	s.links.Wait()
	return nil
}

// Names is never nil.
func (s *Servers) Names() []string {
	names := make([]string, len(s.all))
	for i, each := range s.all {
		names[i] = each.Name
	}
	return names
}

// Guidance is the one line of the instructions, or empty if there are no servers.
func (s *Servers) Guidance() string {
	const room = 120
	if len(s.all) == 0 {
		return ""
	}
	return fmt.Sprintf("Cells can call the MCP servers %s, which keeps their data out of your context: "+
		"`amkernel.mcp.tools(server)`, `amkernel.mcp.call(server, tool, **args)`.", listed(s.Names(), room))
}

func (s *Servers) named(name string) (*server, error) {
	if i := slices.IndexFunc(s.all, func(each *server) bool { return each.Name == name }); i >= 0 {
		return s.all[i], nil
	}
	if len(s.all) == 0 {
		return nil, errors.New("no MCP servers are configured; the user can name some by starting amkernel with --mcp-config FILE")
	}
	return nil, fmt.Errorf("there is no server %.100q; %s", name, choices(name, s.Names()))
}

// explain names the server in an error, and takes its credentials out.
func (s *server) explain(target string, err error) error {
	const longest = 16 << 10
	text := s.redact(err.Error())
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + " [cut]"
	}
	return errors.New(target + ": " + text)
}

func (s *server) redact(text string) string {
	// The longest first: one may be a part of another.
	for _, secret := range slices.SortedFunc(slices.Values(s.Secrets), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}
