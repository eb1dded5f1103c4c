package server

import (
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/run/scheduler"
)

// Format is the shape of a tool result.
type Format string

const (
	Auto       Format = "auto"
	Structured Format = "structured"
	Text       Format = "text"
)

// A profile is how one client is best served.
type profile struct {
	format Format
	wait   time.Duration
}

// profiles are found by the start of clientInfo.name, in lower case. Text is for clients that show a model only
// `content`, or that drop images when structuredContent is present. Each wait ends before the client's patience does.
var profiles = []struct {
	client string
	profile
}{
	{"claude-ai", profile{Text, 50 * time.Second}},
	{"codex", profile{Text, 50 * time.Second}},
	{"cursor", profile{Structured, 50 * time.Second}},
	{"gemini-cli", profile{Text, 550 * time.Second}},
}

func (s *Session) profile(request mcp.Request) profile {
	chosen, name := profile{Structured, scheduler.UntilDone}, strings.ToLower(clientName(request))
	for _, known := range profiles {
		if strings.HasPrefix(name, known.client) {
			chosen = known.profile
		}
	}
	if format := s.caller.Format; format == Structured || format == Text {
		chosen.format = format
	}
	if s.caller.Wait != nil {
		chosen.wait = *s.caller.Wait
	}
	return chosen
}

// hasLinks reports whether the negotiated revision has resource_link. A client that asks for an unknown one gets a recent one.
func hasLinks(revision string) bool {
	return !slices.Contains([]string{"2024-11-05", "2025-03-26"}, revision)
}
