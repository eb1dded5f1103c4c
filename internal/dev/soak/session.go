package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// A session has many calls in flight on one client. It checks that no call is answered twice, and
// that each result is delivered once: in its own reply, to an empty cell, or in `earlier`.
type session struct {
	*rig.Client
	stopped chan struct{} // closed once fault is final
	fault   error

	mu        sync.Mutex
	pending   map[int64]*call
	owed      []int64 // cells that answered `running` and were then left to complete
	delivered map[int64]bool
}

func newSession(client *rig.Client) *session {
	s := &session{Client: client, stopped: make(chan struct{}), pending: map[int64]*call{}, delivered: map[int64]bool{}}
	go func() {
		defer close(s.stopped)
		for s.fault == nil {
			s.fault = s.receive()
		}
	}()
	return s
}

func (s *session) start(c *call) error {
	s.mu.Lock()
	s.pending[c.id] = c
	s.mu.Unlock()
	if err := s.Send(c.id, "tools/call", rig.ExecParams(c.arguments)); err != nil || c.cancelAfter == 0 {
		return err
	}
	time.Sleep(c.cancelAfter)
	return s.Send(0, "notifications/cancelled", rig.Object{"requestId": c.id})
}

func (s *session) await(c *call) error {
	select {
	case <-c.answered:
		return nil
	case <-s.stopped:
		return s.fault
	case <-time.After(2 * patience):
		return fmt.Errorf("call %d was never answered", c.id)
	}
}

// lastID is the id of the ping whose reply hands the client back.
const lastID = -1

var errFinished = errors.New("finished")

func (s *session) receive() error {
	message, err := s.Receive()
	if err != nil {
		return fmt.Errorf("reading from the server: %w", err)
	}
	if message.ID == lastID {
		return errFinished
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c, reply := s.pending[message.ID], new(rig.Reply)
	if c == nil || json.Unmarshal(message.Result, reply) != nil {
		return fmt.Errorf("a second, foreign or malformed reply: id %d, error %v, result %.2000s", message.ID, message.Error, message.Result)
	}
	if c.endless && outcome(*reply) != "KernelUnavailable" {
		return fmt.Errorf("call %d was cancelled but answered: %.2000s", c.id, reply.Text())
	}
	for _, cell := range append(reply.Cell.Earlier, reply.Cell) {
		if id, err := strconv.ParseInt(string(cell.Result), 10, 64); err == nil {
			if s.delivered[id] {
				return fmt.Errorf("the result of cell %d came again, in the reply to call %d", id, c.id)
			}
			s.delivered[id] = true
		}
	}
	delete(s.pending, c.id)
	c.reply = reply
	close(c.answered)
	return nil
}

func (s *session) owe(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owed = append(s.owed, id)
}

// finish stops the receiver, so that the client can be used directly again.
func (s *session) finish() error {
	if err := s.Send(lastID, "ping", nil); err != nil {
		return err
	}
	if <-s.stopped; !errors.Is(s.fault, errFinished) {
		return s.fault
	}
	for _, id := range s.owed {
		if !s.delivered[id] {
			return fmt.Errorf("cell %d answered `running`, and its result never came", id)
		}
	}
	return nil
}
