package capture

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	readSize     = 64 << 10
	pipeCapacity = 1 << 20 // a quota: only what waits in the pipe takes memory
	nap          = time.Millisecond
)

var peekNamedPipe = sync.OnceValue(func() *windows.LazyProc {
	return windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")
})

// A Pipe carries a child's output to a sink, which is never called concurrently.
//
// It is a named pipe, because only those can be waited on without taking bytes
// out, and Sync must never find bytes that are read but not yet delivered.
type Pipe struct {
	writer *os.File
	sink   func([]byte)
	done   chan struct{}

	// The system writes to these while a read is pending, so they live on the heap.
	waiting, reading windows.Overlapped

	mu     sync.Mutex // held from each read until the sink has taken it
	handle windows.Handle
	closed bool
	buffer []byte
}

// NewPipe starts draining a new pipe into sink, which must not retain its argument.
func NewPipe(sink func([]byte)) (*Pipe, error) {
	p := &Pipe{sink: sink, done: make(chan struct{})}
	if err := p.open(); err != nil {
		p.release()
		return nil, fmt.Errorf("creating an output pipe: %w", err)
	}
	go func() {
		defer close(p.done)
		for p.awaitOutput() {
			// A writer of many short lines is slowed by a reader that wakes for each.
			if p.sync() < readSize {
				time.Sleep(nap)
			}
		}
	}()
	return p, nil
}

func (p *Pipe) open() (err error) {
	for _, operation := range []*windows.Overlapped{&p.waiting, &p.reading} {
		if operation.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
			return err
		}
	}
	// There is one instance and we take it, so nobody else can connect.
	name := windows.StringToUTF16Ptr(`\\.\pipe\amkernel-` + rand.Text())
	const mode = windows.PIPE_ACCESS_INBOUND | windows.FILE_FLAG_OVERLAPPED | windows.FILE_FLAG_FIRST_PIPE_INSTANCE
	if p.handle, err = windows.CreateNamedPipe(name, mode, windows.PIPE_REJECT_REMOTE_CLIENTS, 1, 0, pipeCapacity, 0, nil); err != nil {
		return err
	}
	writer, err := windows.CreateFile(name, windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		p.writer = os.NewFile(uintptr(writer), "output")
	}
	return err
}

// Writer is the child's end. The caller closes it after the spawn.
func (p *Pipe) Writer() *os.File { return p.writer }

// Sync returns once the sink has had every byte written before the call.
func (p *Pipe) Sync() { p.sync() }

func (p *Pipe) sync() (total uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0
	}
	return p.drain()
}

// Close is Sync, after which the sink is not called again. It does not wait for writers to finish.
func (p *Pipe) Close() {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return
	}
	p.drain()
	p.closed = true
	_ = windows.CancelIoEx(p.handle, nil)
	p.mu.Unlock()
	<-p.done
	p.release()
}

// awaitOutput reads no bytes, which completes when there are some. It returns false at the end.
func (p *Pipe) awaitOutput() bool {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return false
	}
	started := windows.ReadFile(p.handle, make([]byte, 0), nil, &p.waiting)
	p.mu.Unlock()
	_, err := p.finish(&p.waiting, started)
	return err == nil
}

// drain reads what the pipe holds now, and does not chase a writer that keeps adding.
func (p *Pipe) drain() (total uint32) {
	_, _, _ = peekNamedPipe().Call(uintptr(p.handle), 0, 0, 0, uintptr(unsafe.Pointer(&total)), 0)
	for left := total; left > 0; {
		size := int(min(left, readSize))
		if len(p.buffer) < size {
			p.buffer = make([]byte, size)
		}
		n, err := p.finish(&p.reading, windows.ReadFile(p.handle, p.buffer[:size], nil, &p.reading))
		if err != nil {
			break
		}
		p.sink(p.buffer[:n])
		left -= n
	}
	return total
}

// finish waits for a read, given what starting it returned.
func (p *Pipe) finish(operation *windows.Overlapped, started error) (n uint32, err error) {
	if started != nil && !errors.Is(started, windows.ERROR_IO_PENDING) {
		return 0, started
	}
	err = windows.GetOverlappedResult(p.handle, operation, &n, true)
	return n, err
}

func (p *Pipe) release() {
	for _, handle := range []windows.Handle{p.handle, p.waiting.HEvent, p.reading.HEvent} {
		if handle != 0 && handle != windows.InvalidHandle {
			_ = windows.CloseHandle(handle)
		}
	}
}
