package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"amkernel/internal/artifact"
	"amkernel/internal/result"
	"amkernel/internal/rpcline"
)

// A client is the least of an MCP client: one request at a time, and raw JSON so that values stay exact.
type client struct {
	lines  *rpcline.Reader
	out    io.Writer
	lastID int
}

func (c *client) request(method string, params, into any) error {
	c.lastID++
	id := json.RawMessage(strconv.Itoa(c.lastID))
	encoded, err := json.Marshal(params)
	if err == nil {
		err = c.send(rpcline.Message{ID: id, Method: method, Params: encoded})
	}
	for err == nil {
		var line []byte
		if line, err = c.lines.Next(); err != nil {
			break
		}
		reply, _ := rpcline.Parse(line)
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

func (c *client) send(m rpcline.Message) error {
	_, err := c.out.Write(append(m.Line(), '\n'))
	return err
}

func (c *client) initialize() error {
	params := map[string]any{"protocolVersion": "2025-11-25", "capabilities": struct{}{}, "clientInfo": map[string]string{"name": ClientName, "version": "1"}}
	if err := c.request("initialize", params, &struct{}{}); err != nil {
		return err
	}
	return c.send(rpcline.Message{Method: "notifications/initialized"})
}

// call returns a cell's result both as it came and decoded.
func (c *client) call(arguments map[string]any) (json.RawMessage, *result.Result, error) {
	var reply struct {
		IsError bool
		Content []struct{ Text string }
	}
	if err := c.request("tools/call", map[string]any{"name": "python_exec", "arguments": arguments}, &reply); err != nil {
		return nil, nil, err
	}
	if len(reply.Content) == 0 {
		return nil, nil, errors.New("the reply has no content")
	}
	text, decoded := reply.Content[0].Text, &result.Result{}
	if reply.IsError {
		return nil, nil, errors.New(text)
	}
	return json.RawMessage(text), decoded, json.Unmarshal([]byte(text), decoded)
}

func (c *client) read(uri string) ([]byte, error) {
	var reply struct {
		Contents [1]struct {
			Text string
			Blob []byte
		}
	}
	err := c.request("resources/read", map[string]string{"uri": uri}, &reply)
	return append(reply.Contents[0].Blob, reply.Contents[0].Text...), err
}

// download writes all of an artifact, part by part if it has a manifest.
func (c *client) download(to io.Writer, ref artifact.Ref) error {
	manifest := struct{ Parts []struct{ URI string } }{[]struct{ URI string }{{ref.URI}}}
	if ref.Representation == artifact.Manifest {
		text, err := c.read(ref.URI)
		if err := errors.Join(err, json.Unmarshal(text, &manifest)); err != nil {
			return err
		}
	}
	for _, part := range manifest.Parts {
		data, err := c.read(part.URI)
		if err == nil {
			_, err = to.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
