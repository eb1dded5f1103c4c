package rig

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Reply is a tool call's result.
type Reply struct {
	IsError bool
	Content []struct{ Text string }
	Cell    Cell `json:"structuredContent"`
}

// Text is the reply's first text block.
func (r Reply) Text() string {
	if len(r.Content) == 0 {
		return ""
	}
	return r.Content[0].Text
}

// Cell is the structured result of python_exec, as far as it is measured or checked.
type Cell struct {
	Status, KernelState string
	Stdout, Stderr      string
	Result              json.RawMessage
	Error               struct{ Type, Message string }
	ExecutionCount      int
	Output              struct {
		TotalBytes, TotalLines int64
		StdoutArtifact         *Artifact
	}
	Artifacts []Artifact
	Notices   []string
	Earlier   []Cell
	Restored  *Restored
}

// Restored says what a restore brought back.
type Restored struct {
	ExecutionCount int
	Lost           []struct{ Name, Reason string }
}

// Artifact refers to stored bytes.
type Artifact struct {
	URI, Representation, SHA256 string
	Size                        int64
}

// ExecParams are the parameters of a tools/call of python_exec.
func ExecParams(arguments Object) Object {
	return Object{"name": "python_exec", "arguments": arguments}
}

// Call calls python_exec and returns its reply, whatever that says.
func (c *Client) Call(arguments Object) (reply Reply, err error) {
	err = c.Request("tools/call", ExecParams(arguments), &reply)
	return reply, err
}

// Complete calls python_exec. A cell that does not complete is an error.
func (c *Client) Complete(arguments Object) (Cell, error) {
	reply, err := c.Call(arguments)
	if err == nil && reply.Cell.Status != "completed" {
		err = fmt.Errorf("the cell did not complete: %.2000s", reply.Text())
	}
	return reply.Cell, err
}

// ReadBack reads a whole artifact, by its manifest if it has one, and checks its hash.
func (c *Client) ReadBack(artifact Artifact) error {
	var manifest struct{ Parts []Artifact }
	if artifact.Representation != "manifest" {
		manifest.Parts = []Artifact{artifact}
	} else if text, err := c.read(artifact.URI); err != nil {
		return err
	} else if err := json.Unmarshal(text, &manifest); err != nil {
		return err
	}
	hash := sha256.New()
	for _, part := range manifest.Parts {
		data, err := c.read(part.URI)
		if err != nil {
			return err
		}
		hash.Write(data)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != artifact.SHA256 {
		return fmt.Errorf("%s reads back with SHA-256 %s, not %s", artifact.URI, sum, artifact.SHA256)
	}
	return nil
}

func (c *Client) read(uri string) ([]byte, error) {
	var result struct {
		Contents [1]struct {
			Text string
			Blob []byte
		}
	}
	err := c.Request("resources/read", Object{"uri": uri}, &result)
	return append(result.Contents[0].Blob, result.Contents[0].Text...), err
}
