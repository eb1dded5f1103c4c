package kernel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"

	"amkernel/internal/run/frame"
)

// maxOpenRequests is above what Python allows itself.
const maxOpenRequests = 2000

type requestHead struct {
	Op             string
	Request        int
	AfterInterrupt bool
}

type replyHead struct {
	Request int        `json:"request"`
	Value   any        `json:"value,omitempty"`
	Error   *Exception `json:"error,omitempty"`
}

// requests are those of one process that have not been answered.
type requests struct {
	replying sync.Mutex

	mu          sync.Mutex
	cancels     map[int]context.CancelFunc // by id
	resumeClock func()
}

func (rs *requests) open(id int, cancel context.CancelFunc) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.cancels[id] != nil || len(rs.cancels) >= maxOpenRequests {
		return fmt.Errorf("%w: request %d is open already, or too many are", frame.ErrMalformed, id)
	}
	if rs.cancels == nil {
		rs.cancels = map[int]context.CancelFunc{}
	}
	rs.cancels[id] = cancel
	return nil
}

func (rs *requests) cancel(id int, forget bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if cancel := rs.cancels[id]; cancel != nil {
		cancel()
	}
	if forget {
		delete(rs.cancels, id)
	}
}

// A requestBody says when the pipe is free for the next frame.
type requestBody struct {
	io.LimitedReader
	read latch
}

func (b *requestBody) Read(data []byte) (int, error) {
	n, err := b.LimitedReader.Read(data)
	if b.N == 0 || err != nil {
		b.N = 0
		b.read.set()
	}
	return n, err
}

// takeRequest returns once the request's body is read. The answer may come much later: a service can wait for a person.
func (p *process) takeRequest(f frame.Frame) error {
	var head requestHead
	if err := f.Decode(&head); err != nil {
		return err
	}
	if head.Op == "cancel" {
		p.requests.cancel(head.Request, false)
		return nil
	}
	ctx, cancel := context.WithCancel(p.alive)
	if err := p.requests.open(head.Request, cancel); err != nil {
		return err
	}
	body := &requestBody{io.LimitedReader{R: f.Body, N: f.Size}, newLatch()}
	r := Request{Head: f.Head, Body: body, Size: f.Size, Kernel: p.kernel.name, Launch: p.Launch}
	r.Cell, r.Agent = p.kernel.output.current()
	detach := func() bool { return false }
	if r.Cell != nil {
		detach = context.AfterFunc(r.Cell.requestContext(head.AfterInterrupt), cancel)
	}
	go func() {
		defer p.requests.cancel(head.Request, true)
		defer detach()
		value, err := p.serve(ctx, head.Op, r)
		_, _ = io.Copy(io.Discard, body)
		p.reply(head.Request, value, err)
	}()
	if f.Size > 0 {
		<-body.read.c
	}
	return nil
}

func (p *process) serve(ctx context.Context, op string, r Request) (value any, err error) {
	config := p.kernel.config
	defer func() {
		if fault := recover(); fault != nil {
			config.Log.Error("a request panicked", "panic", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("amkernel failed internally: %v", fault)
		}
	}()
	if service := config.Services[op]; service != nil {
		return service(ctx, r)
	}
	return p.serveOwn(ctx, op, r)
}

// reply ignores write errors: they mean that the process has gone, which its watcher reports.
func (p *process) reply(id int, value any, err error) {
	p.requests.replying.Lock()
	defer p.requests.replying.Unlock()
	if body, ok := value.(Body); ok && err == nil {
		defer body.Close()
		if err := frame.Stream(p.replies, frame.Reply, replyHead{Request: id}, body, body.Size); err != nil && p.alive.Err() == nil {
			p.condemn(err) // half a frame would spoil every later reply
		}
		return
	}
	if err == nil {
		err = frame.Write(p.replies, frame.Reply, replyHead{Request: id, Value: value}, nil)
	}
	if err != nil {
		exception := &Exception{Type: "RuntimeError", Message: err.Error()}
		errors.As(err, &exception)
		_ = frame.Write(p.replies, frame.Reply, replyHead{Request: id, Error: exception}, nil)
	}
}
