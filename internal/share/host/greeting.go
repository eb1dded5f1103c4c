package host

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"amkernel/internal/mcp/server"
)

// protocolVersion changes when a relay and a host of different releases could no longer work together.
// Only attaching checks it: status, send and stop must keep working, or an old host could not be replaced.
const protocolVersion = 1

const (
	maxRequest = 256 << 10
	maxReply   = 16 << 20

	// patience is how long either end waits for the other's greeting.
	patience = 30 * time.Second
)

// What a connection is for.
const (
	opCheck  = "check"  // would an attach be accepted?
	opAttach = "attach" // after the reply and a pipe for receipts, the connection carries MCP
	opStatus = "status"
	opSend   = "send"
	opStop   = "stop"
)

// A request is the first line on a connection to a host.
type request struct {
	Op       string `json:"op"`
	Protocol int    `json:"protocol"`
	Version  string `json:"version,omitempty"`
	Agent    string `json:"agent,omitempty"`

	Settings Settings       `json:"settings,omitempty"`
	Format   server.Format  `json:"format,omitempty"`
	Wait     *time.Duration `json:"wait,omitempty"`
	Lineage  string         `json:"lineage,omitempty"` // of the state that this relay last worked with

	Text    string `json:"text,omitempty"`
	To      string `json:"to,omitempty"`
	Discard bool   `json:"discard,omitempty"`
}

// A response is the host's first line.
type response struct {
	Error string `json:"error,omitempty"`

	Agent   string   `json:"agent,omitempty"`
	Lineage string   `json:"lineage,omitempty"`
	Ignored []string `json:"ignored,omitempty"` // differences in settings that do not forbid attaching

	Status     *Status  `json:"status,omitempty"`
	Recipients []string `json:"recipients,omitempty"`
	Stopped    *Stopped `json:"stopped,omitempty"`
}

// errHungUp is what a caller sees of a host that was on its way out, or that died.
var errHungUp = errors.New("the host closed the connection without answering")

// ask sends a request. A reply that holds an error is returned as one.
func ask(conn net.Conn, r request) (answer response, err error) {
	r.Protocol = protocolVersion
	if err = writeLine(conn, r); err == nil {
		err = readLine(conn, maxReply, &answer)
	}
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isNetwork && timeout.Timeout():
		return answer, errors.New("the host does not answer")
	case isNetwork, errors.Is(err, io.EOF):
		return answer, errHungUp
	case err == nil && answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, err
}

func writeLine(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) }

// readLine decodes one greeting. Its sender sends no more until it has an answer, so reading ahead loses nothing.
func readLine(r io.Reader, limit int64, value any) error {
	line, err := bufio.NewReader(io.LimitReader(r, limit)).ReadBytes('\n')
	if int64(len(line)) == limit && !bytes.HasSuffix(line, []byte("\n")) {
		return fmt.Errorf("the greeting is longer than %d bytes", limit)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(line, value); err != nil {
		return fmt.Errorf("the greeting is not understood: %w", err)
	}
	return nil
}
