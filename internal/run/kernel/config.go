package kernel

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"time"

	"amkernel/internal/output/artifact"
	result "amkernel/internal/output/reply"
	"amkernel/internal/python/interpreter"
	"amkernel/internal/system/proctree"
	"amkernel/internal/system/tempdir"
)

// Config is shared by all kernels of a server, and does not change once one exists.
type Config struct {
	Workspace      func() (string, error) // asked at every start
	Python         string                 // the user's choice, if any
	PreviewBytes   int
	InterruptGrace time.Duration
	KillDetached   bool
	MaxMemory      int64
	Checkpoint     string // auto, always, save or off
	Store          *artifact.Store
	Temp           *tempdir.Dir
	Log            *slog.Logger

	// The rest is optional.
	Confine  func(*Launch) error // may rewrite how Python is started
	Policy   any                 // handed to Python at start
	Observer Observer

	services map[string]Service
}

// Offer has a service answer Python's requests with that `op`.
func (c *Config) Offer(op string, service Service) {
	if c.services == nil {
		c.services = map[string]Service{}
	}
	c.services[op] = service
}

// A Launch is a Python process about to be started.
type Launch struct {
	Spec      proctree.Spec
	Python    interpreter.Python
	Workspace string
	SourceDir string // the unpacked Python side
	StateDir  string // where this process keeps checkpoints; it may not exist yet

	// Intact, if Confine sets it, is asked before each cell. An error keeps the cell from running.
	Intact func() error
}

// An Observer sees each cell that is sent to Python.
type Observer interface {
	// Before may keep the cell from running by returning an error.
	Before(cell *Cell, execution int) error
	// After may add notices to the outcome.
	After(cell *Cell, outcome *result.Outcome, outputSHA256 string)
}

// A Service answers one kind of request from Python. Its context ends when the cell is interrupted or over, or the process is.
type Service func(context.Context, Request) (value any, err error)

type Request struct {
	Head   json.RawMessage // `op` and its arguments
	Body   io.Reader
	Size   int64
	Kernel string
	Agent  string // of the latest cell
	Cell   *Cell  // nil between cells
}

// An Exception is a Service's error that is raised in Python as the named type. Others become RuntimeError.
type Exception struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (e *Exception) Error() string { return e.Message }
