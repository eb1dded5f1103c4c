package rpcline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// A Client is the least of an MCP client: one request at a time, and raw JSON so that values stay exact.
type Client struct {
	lines  *Reader
	out    io.Writer
	lastID int
}

// Dial makes the handshake with a server, under the given client name.
func Dial(fromServer io.Reader, toServer io.Writer, name string) (*Client, error) {
	c := &Client{lines: NewReader(fromServer), out: toServer}
	params := map[string]any{"protocolVersion": "2025-11-25", "capabilities": struct{}{}, "clientInfo": map[string]string{"name": name, "version": "1"}}
	if err := c.Request(MethodInitialize, params, &struct{}{}); err != nil {
		return nil, err
	}
	return c, c.send(Message{Method: MethodInitialized})
}

// Request decodes the result into a value, and passes over whatever else the server sends.
func (c *Client) Request(method string, params, into any) error {
	c.lastID++
	id := json.RawMessage(strconv.Itoa(c.lastID))
	encoded, err := json.Marshal(params)
	if err == nil {
		err = c.send(Message{ID: id, Method: method, Params: encoded})
	}
	for err == nil {
		var line []byte
		if line, err = c.lines.Next(); err != nil {
			break
		}
		reply, _ := Parse(line)
		var failure struct{ Message string }
		switch {
		case !reply.IsResponse() || string(reply.ID) != string(id):
		case json.Unmarshal(reply.Error, &failure) == nil:
			return errors.New(failure.Message)
		default:
			return json.Unmarshal(reply.Result, into)
		}
	}
	return fmt.Errorf("the connection to the kernel ended: %w", err)
}

func (c *Client) send(m Message) error {
	_, err := c.out.Write(append(m.Line(), '\n'))
	return err
}
