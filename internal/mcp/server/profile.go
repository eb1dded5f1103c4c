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

// agentTimeout is what an agent's cell has by default. A model cannot know in advance how long its cell will take.
const agentTimeout = time.Hour

// A profile is how one client is best served.
type profile struct {
	agent  bool // a model reads the results; any other client is taken for a program
	format Format
	wait   time.Duration // ends before the client's patience does

	maxLines int // it drops the rest of a result, where the error and the notices are; 0 if it does not

	servesAllChats  bool // one server serves all its conversations
	defersTools     bool // it hides a tool from the model until searched for, unless asked not to
	callsFromScript bool // its model calls tools from JavaScript, and must pass images on itself
	parsesText      bool // without structuredContent it parses the text as JSON, and fails unless that is an object
}

// agents are found by the start of clientInfo.name, in lower case.
var agents = []struct {
	client string
	profile
}{
	{"claude-ai", profile{wait: 50 * time.Second, servesAllChats: true}},
	{"local-agent-mode", profile{wait: 50 * time.Second, servesAllChats: true}}, // Claude Desktop too
	{"claude-code", profile{wait: 600 * time.Second, defersTools: true}},
	{"codex", profile{wait: 25 * time.Second, callsFromScript: true}}, // its scripts yield at 30 s
	{"cursor", profile{wait: 50 * time.Second, servesAllChats: true}},
	{"gemini-cli", profile{wait: 550 * time.Second, parsesText: true}},
	{"opencode", profile{wait: 50 * time.Second, maxLines: 2000}},
	{"visual studio code", profile{wait: 600 * time.Second, servesAllChats: true}},
}

func (s *Session) profile(request mcp.Request) profile {
	chosen := profileOf(clientName(request))
	if format := s.caller.Format; format == Structured || format == Text {
		chosen.format = format
	}
	if s.caller.Wait != nil {
		chosen.wait = *s.caller.Wait
	}
	return chosen
}

func profileOf(clientName string) profile {
	name := strings.ToLower(clientName)
	for _, known := range agents {
		if strings.HasPrefix(name, known.client) {
			known.agent, known.format = true, Text
			return known.profile
		}
	}
	return profile{format: Structured, wait: scheduler.UntilDone}
}

// timeout is the limit of a cell whose call gives none.
func (p profile) timeout() time.Duration {
	if p.agent {
		return agentTimeout
	}
	return defaultTimeout
}

// firstWait is the wait of a call that starts a cell and gives no timeout: an agent hears back when a program's cell would be interrupted.
func (p profile) firstWait() time.Duration {
	if p.agent {
		return min(p.wait, defaultTimeout)
	}
	return p.wait
}

// fillDefaults sets what the call's arguments left to the profile.
func (p profile) fillDefaults(call *scheduler.Call) {
	call.ForAgent = p.agent
	if !call.TimeoutExplicit {
		call.Timeout = p.timeout()
	}
	switch {
	case call.WaitExplicit:
	case call.TimeoutExplicit || strings.TrimSpace(call.Code) == "":
		call.Wait = p.wait
	default:
		call.Wait = p.firstWait()
	}
}

// hasLinks reports whether the negotiated revision has resource_link. A client that asks for an unknown one gets a recent one.
func hasLinks(revision string) bool {
	return !slices.Contains([]string{"2024-11-05", "2025-03-26"}, revision)
}
