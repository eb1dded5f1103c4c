package reach

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// failed words a request's error, and gives up a link that the server no longer knows.
func (s *server) failed(l *link, err error, seen *observation) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("the call was cancelled; it may or may not have had its effect")
	}
	text := s.cause(err, seen)
	// Many servers answer 400 for a session that they have forgotten, where the protocol asks for 404.
	forgotten := errors.Is(err, mcp.ErrSessionMissing) || seen.status.Load() == http.StatusBadRequest && strings.Contains(strings.ToLower(text), "session")
	if forgotten && l.session.ID() != "" {
		s.lost("it had ended the session")
		l.drop()
		return errors.New("the server has ended the session. This call is not retried; the next begins a new session")
	}
	if errors.Is(err, mcp.ErrConnectionClosed) {
		s.lost("the connection ended")
		l.drop()
	}
	return errors.New(text)
}

// cause leaves out the layers that the SDK wraps an error in, and the URL, which may hold a key.
func (s *server) cause(err error, seen *observation) string {
	text := err.Error()
	if transport, ok := errors.AsType[*url.Error](err); ok {
		text = transport.Err.Error()
	} else if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		text = answer.Message
		if len(answer.Data) > 0 && string(answer.Data) != `""` && string(answer.Data) != "null" {
			text += " " + string(answer.Data)
		}
	}
	switch status := int(seen.status.Load()); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Sprintf("HTTP %d %s. The server's entry needs a valid token in its headers; a client's own sign-in is not shared", status, http.StatusText(status))
	case status >= http.StatusBadRequest:
		return fmt.Sprintf("HTTP %d (%s)", status, text)
	}
	return text
}

func hasCode(err error, code int64) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code == code
}
