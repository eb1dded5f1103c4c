// Package reply holds what a cell produced, and fits it into the bounded object that a caller gets.
package reply

import (
	"bytes"
	"encoding/json"

	"amkernel/internal/output/artifact"
)

// Status says how a cell ended, or that it has not.
type Status string

const (
	Completed    Status = "completed"
	Failed       Status = "failed"
	TimedOut     Status = "timed_out"
	KernelKilled Status = "kernel_killed"
	Running      Status = "running"
)

// Result is the tool's structuredContent. docs/tool.md describes each field.
type Result struct {
	Status         Status          `json:"status"`
	Stdout         string          `json:"stdout"`
	Stderr         string          `json:"stderr"`
	Result         json.RawMessage `json:"result,omitempty"`
	Error          *Error          `json:"error,omitempty"`
	ExecutionCount int             `json:"executionCount"`
	DurationMs     int64           `json:"durationMs"`
	KernelState    string          `json:"kernelState"`
	Runtime        Runtime         `json:"runtime"`
	Output         Totals          `json:"output"`
	Displays       []Display       `json:"displays"`
	Artifacts      []artifact.Ref  `json:"artifacts"`
	Notices        []string        `json:"notices,omitempty"`
	Background     *Background     `json:"background,omitempty"`
	Earlier        []*Result       `json:"earlier,omitempty"`
	Checkpoint     *int            `json:"checkpoint,omitempty"`
	Restored       *Restored       `json:"restored,omitempty"`
	Messages       []Message       `json:"messages,omitempty"`

	Index *artifact.Ref `json:"-"` // holds what did not fit; a notice names it
}

type Error struct {
	Type      string   `json:"type"`
	Message   string   `json:"message"`
	Traceback []string `json:"traceback"`
}

// Repr stands for a value that is not strict JSON, or is too large.
type Repr struct {
	Kind      string `json:"kind"`
	TypeName  string `json:"typeName"`
	Value     string `json:"value"`
	Truncated bool   `json:"truncated"`
}

type Runtime struct {
	Executable       string    `json:"executable"`
	PythonVersion    string    `json:"pythonVersion"`
	WorkingDirectory string    `json:"workingDirectory"`
	EnvironmentKind  string    `json:"environmentKind"`
	Implementation   string    `json:"implementation"`
	Platform         string    `json:"platform"`
	Packages         []Package `json:"packages"`
}

type Package struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Totals counts the raw output of both streams, and what the previews leave out of it.
type Totals struct {
	TotalBytes     int64         `json:"totalBytes"`
	TotalLines     int64         `json:"totalLines"`
	DiscardedBytes int64         `json:"discardedBytes"`
	DiscardedLines int64         `json:"discardedLines"`
	Truncated      bool          `json:"truncated"`
	LimitBytes     int64         `json:"limitBytes"`
	LimitExceeded  bool          `json:"limitExceeded"`
	Live           string        `json:"live"`
	StdoutArtifact *artifact.Ref `json:"stdoutArtifact,omitempty"`
	StderrArtifact *artifact.Ref `json:"stderrArtifact,omitempty"`
}

// The values of Display.Kind.
const (
	KindJSON     = "json"
	KindImage    = "image"
	KindArtifact = "artifact"
)

type Display struct {
	Sequence int             `json:"sequence"`
	Kind     string          `json:"kind"`
	Value    json.RawMessage `json:"value,omitempty"`
	*Image
	Artifact *artifact.Ref `json:"artifact,omitempty"`
}

// Image describes the original. Copy, if Inline, is what the model gets to see.
type Image struct {
	MimeType string `json:"mimeType"`
	Size     int64  `json:"size"`
	SHA256   string `json:"sha256"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	Inline   bool   `json:"inline"`

	Copy     []byte `json:"-"`
	CopyType string `json:"-"`
}

type Background struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

type Restored struct {
	ExecutionCount int      `json:"executionCount"`
	Variables      []string `json:"variables"`
	Lost           []Lost   `json:"lost"`
}

type Lost struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type Message struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// JSON is the result in compact form.
func (r *Result) JSON() []byte { return encode(r) }

// encode leaves <, > and & alone: a model reads this text. It panics on what cannot be encoded, which is a bug of ours.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// list makes a nil slice encode as [].
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
