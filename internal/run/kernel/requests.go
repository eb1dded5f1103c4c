package kernel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"amkernel/internal/run/frame"
)

// longestPause bounds how long Python may stop a cell's clock, as it does for an install.
const longestPause = 10 * time.Minute

type requestHead struct {
	Op, Name, MimeType, URI string
	Request                 int
	Seconds                 float64
}

type replyHead struct {
	Request int        `json:"request"`
	Value   any        `json:"value,omitempty"`
	Error   *Exception `json:"error,omitempty"`
}

// A download is a service's value that travels as the reply's body.
type download struct {
	io.ReadCloser
	size int64
}

// takeRequest returns once the request's body is read. The answer may come later: a service can wait for a person.
func (p *process) takeRequest(f frame.Frame) error {
	var head requestHead
	if err := f.Decode(&head); err != nil {
		return err
	}
	if head.Op == "cancel" {
		return nil
	}
	select {
	case p.answering <- struct{}{}:
	case <-p.tree.Done():
		return nil
	}
	r := Request{Head: f.Head, Body: io.LimitReader(f.Body, f.Size), Size: f.Size, Kernel: p.kernel.name}
	r.Cell, r.Agent = p.kernel.output.current()
	bodyRead := make(chan struct{})
	go func() {
		defer func() { <-p.answering }()
		value, err := p.serve(head, r)
		// Python reads the reply only after it has written the whole body.
		_, _ = io.Copy(io.Discard, r.Body)
		close(bodyRead)
		p.reply(head.Request, value, err)
	}()
	if f.Size > 0 {
		<-bodyRead
	}
	return nil
}

func (p *process) serve(head requestHead, r Request) (value any, err error) {
	config, output := p.kernel.config, p.kernel.output
	defer func() {
		if fault := recover(); fault != nil {
			config.Log.Error("a request panicked", "panic", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("amkernel failed internally: %v", fault)
		}
	}()
	switch head.Op {
	case "display.json":
		return nil, raiseAs("DisplayError", output.displayJSON(r))
	case "display.image":
		return nil, raiseAs("DisplayError", output.displayImage(r, head.MimeType))
	case "artifact.put":
		ref, err := output.putArtifact(r, head.Name, head.MimeType)
		return ref, raiseAs("ArtifactError", err)
	case "artifact.read":
		content, size, err := config.Store.Open(head.URI)
		if err == nil && size > frame.MaxBody {
			err = errors.Join(errors.New("read() returns at most 256 MiB; read this artifact's parts instead"), content.Close())
		}
		return download{content, size}, raiseAs("ArtifactError", err)
	case "checkpoint.prepare":
		return nil, p.kernel.ensureDir(p.StateDir)
	case "clock.pause", "clock.resume":
		p.moveClock(r.Cell, head)
		return nil, nil
	}
	service := config.services[head.Op]
	if service == nil {
		return nil, fmt.Errorf("this server does not offer %q", head.Op)
	}
	ctx, cancel := context.WithCancel(p.alive)
	defer cancel()
	if r.Cell != nil {
		defer context.AfterFunc(r.Cell.interrupted, cancel)()
	}
	return service(ctx, r)
}

func (p *process) moveClock(cell *Cell, head requestHead) {
	if p.resumeClock != nil {
		p.resumeClock()
		p.resumeClock = nil
	}
	if cell != nil && head.Op == "clock.pause" {
		resume := cell.Pause()
		limit := time.AfterFunc(time.Duration(min(head.Seconds, longestPause.Seconds())*float64(time.Second)), resume)
		p.resumeClock = func() {
			limit.Stop()
			resume()
		}
	}
}

// reply ignores write errors: they mean that the process has gone, which its watcher reports.
func (p *process) reply(id int, value any, err error) {
	if err != nil {
		exception := &Exception{Type: "RuntimeError", Message: err.Error()}
		errors.As(err, &exception)
		_ = frame.Write(p.replies, frame.Reply, replyHead{Request: id, Error: exception}, nil)
	} else if body, ok := value.(download); ok {
		defer body.Close()
		_ = frame.Stream(p.replies, frame.Reply, replyHead{Request: id}, body, body.size)
	} else {
		_ = frame.Write(p.replies, frame.Reply, replyHead{Request: id, Value: value}, nil)
	}
}

func raiseAs(exceptionType string, err error) error {
	if err == nil {
		return nil
	}
	return &Exception{Type: exceptionType, Message: err.Error()}
}
