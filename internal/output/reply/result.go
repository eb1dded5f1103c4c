// Package reply cuts cells' records to the bounded result that a caller gets.
package reply

import (
	"bytes"
	"encoding/json"

	"amkernel/internal/output/artifact"
	"amkernel/internal/output/record"
)

// Result is the tool's structuredContent. docs/tool.md describes each field.
type Result struct {
	Status         record.Status    `json:"status"`
	Stdout         string           `json:"stdout"`
	Stderr         string           `json:"stderr"`
	Result         json.RawMessage  `json:"result,omitempty"`
	Error          *record.Error    `json:"error,omitempty"`
	ExecutionCount int              `json:"executionCount"`
	DurationMs     int64            `json:"durationMs"`
	KernelState    string           `json:"kernelState"`
	Runtime        record.Runtime   `json:"runtime"`
	Output         Totals           `json:"output"`
	Displays       []Display        `json:"displays"`
	Artifacts      []artifact.Ref   `json:"artifacts"`
	Notices        []string         `json:"notices,omitempty"`
	Background     *Background      `json:"background,omitempty"`
	Earlier        []*Result        `json:"earlier,omitempty"`
	Checkpoint     *int             `json:"checkpoint,omitempty"`
	Restored       *record.Restored `json:"restored,omitempty"`
	Messages       []Message        `json:"messages,omitempty"`
	Prompt         *string          `json:"prompt,omitempty"`

	Index *artifact.Ref `json:"-"` // holds what did not fit; a notice names it
	brief string        // stands for the value in text
}

// Repr stands for a value that is not strict JSON, or is too large.
type Repr struct {
	Kind      string `json:"kind"`
	TypeName  string `json:"typeName"`
	Value     string `json:"value"`
	Truncated bool   `json:"truncated"`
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
	Text     string        `json:"text,omitempty"` // the readable form of an image or artifact

	after     [2]int64 // as in record.Placed
	following [2]int   // how much of Stdout and Stderr came after it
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
