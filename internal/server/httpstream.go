package server

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"
)

// keepAliveInterval is well under the silence that proxies (60 s) and Node's fetch (300 s) put up with.
const keepAliveInterval = 15 * time.Second

// An eventStream is the answer to one POST. Unlike the SDK's, its sends report whether they reached the connection.
type eventStream struct {
	w       http.ResponseWriter
	ctx     context.Context
	isBatch bool

	mu              sync.Mutex
	begun, finished bool
}

// send writes an event; an empty one only begins the stream.
func (s *eventStream) send(event []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.finished || s.ctx.Err() != nil {
		return http.ErrAbortHandler // a write to a closed connection can seem to succeed
	}
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-cache, no-transform")
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	if _, err := s.w.Write(event); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// refuse makes this the whole answer, and reports whether it still could.
func (s *eventStream) refuse(status int, header http.Header, body []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begun || s.isBatch {
		return false
	}
	s.begun, s.finished = true, true
	maps.Copy(s.w.Header(), header)
	s.w.WriteHeader(status)
	_, _ = s.w.Write(body)
	return true
}

// keepAlive sends comments until stop is called.
func (s *eventStream) keepAlive() (stop func()) {
	ctx, stop := context.WithCancel(s.ctx)
	go func() {
		for {
			select {
			case <-time.After(keepAliveInterval):
				_ = s.send([]byte(": running\n\n"))
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}

// finish ends the answer. One that holds nothing was to notifications or responses only.
func (s *eventStream) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.finished = true; !s.begun {
		s.w.WriteHeader(http.StatusAccepted)
	}
}
