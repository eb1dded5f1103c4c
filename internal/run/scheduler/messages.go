package scheduler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"amkernel/internal/output/capture"
	result "amkernel/internal/output/reply"
	"amkernel/internal/run/kernel"
)

const (
	MaxMessageBytes = 16 << 10
	maxPending      = 1000
)

// An agent is a caller's mailbox, which serves all kernels.
type agent struct {
	joined    bool
	attending int // connections from Attend
	messages  []result.Message
	notices   []string
	arrived   chan struct{} // closed and replaced when there is news
}

func (s *Scheduler) agent(name string) *agent {
	if s.agents[name] == nil {
		s.agents[name] = &agent{arrived: make(chan struct{})}
	}
	return s.agents[name]
}

func (a *agent) wake() {
	close(a.arrived)
	a.arrived = make(chan struct{})
}

// take removes the notices, and as many whole messages as one reply has room for.
func (a *agent) take(previewBytes int) (messages []result.Message, notices, remarks []string) {
	n, room := 0, previewBytes*3/4
	for ; n < len(a.messages); n++ {
		if room -= capture.Size(a.messages[n].Text) + capture.Size(a.messages[n].From) + len(`{"from":"","text":""},`); room < 0 && n > 0 {
			break
		}
	}
	messages, notices = slices.Clone(a.messages[:n]), a.notices
	if a.messages, a.notices = slices.Delete(a.messages, 0, n), nil; len(a.messages) > 0 {
		remarks = []string{fmt.Sprintf("%d more messages will come with the next calls.", len(a.messages))}
	}
	return messages, notices, remarks
}

func (a *agent) putBack(messages []result.Message, notices []string) {
	a.messages, a.notices = append(messages, a.messages...), append(notices, a.notices...)
	a.wake()
}

// Join makes the kernels shared, and the agent a recipient of messages from now on, also while it is away.
func (s *Scheduler) Join(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared, s.agent(name).joined = true, true
}

// Attend is Join for a connection, whose end the caller reports. An agent with none is away.
func (s *Scheduler) Attend(name string) (depart func()) {
	s.Join(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.agent(name)
	a.attending++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		a.attending--
	}
}

// Leave forgets an agent that will not come back, and what it is owed.
func (s *Scheduler) Leave(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.agents, name)
	for _, l := range s.lanes {
		for _, left := range l.inbox(name).owed {
			left.Release()
		}
		delete(l.inboxes, name)
	}
}

// Notify adds a notice to an agent's next result.
func (s *Scheduler) Notify(name, notice string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.agent(name).notify(notice)
}

func (a *agent) notify(notice string) {
	if !slices.Contains(a.notices, notice) {
		a.notices = append(a.notices, notice)
	}
}

// CheckMessage refuses a text that is too long to send.
func CheckMessage(text string) error {
	if len(text) > MaxMessageBytes {
		return fmt.Errorf("a message is limited to 16 KiB, and this one has %d bytes", len(text))
	}
	return nil
}

// Send leaves a message for one agent, or with an empty to for all but the sender. It returns the recipients.
func (s *Scheduler) Send(from, to, text string) ([]string, error) {
	if err := CheckMessage(text); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.shared {
		return nil, errors.New("there is nobody to send to: no agent shares this kernel (see --share)")
	}
	recipients := slices.DeleteFunc(slices.Sorted(maps.Keys(s.agents)), func(name string) bool { return !s.agents[name].joined })
	switch {
	case to == "":
		recipients = slices.DeleteFunc(recipients, func(name string) bool { return name == from })
	case slices.Contains(recipients, to):
		recipients = []string{to}
	default:
		return nil, fmt.Errorf("no agent named %.80q has attached; there are: %s", to, strings.Join(recipients, ", "))
	}
	if len(recipients) == 0 {
		return nil, errors.New("there is nobody to send to: no other agent has attached")
	}
	recipients, err := s.withRoom(recipients)
	if err != nil {
		return nil, err
	}
	for _, name := range recipients {
		a := s.agents[name]
		a.messages = append(a.messages, result.Message{From: from, Text: text})
		a.wake()
	}
	return recipients, nil
}

// withRoom fails if a recipient's mailbox is full. An agent that is away may never
// come back, so it is passed over, and told, rather than silence the others for good.
func (s *Scheduler) withRoom(recipients []string) (open []string, err error) {
	var full []string
	for _, name := range recipients {
		if len(s.agents[name].messages) < maxPending {
			open = append(open, name)
		} else {
			full = append(full, name)
		}
	}
	for _, name := range full {
		if len(open) == 0 || s.agents[name].attending > 0 {
			return nil, fmt.Errorf("agent %q has 1,000 messages pending, which is the limit; nothing was sent", name)
		}
	}
	for _, name := range full {
		s.agents[name].notify("Some messages were not kept for you, because 1,000 were already pending.")
	}
	return open, nil
}

func (s *Scheduler) sendFromCell(_ context.Context, r kernel.Request) (any, error) {
	var message struct{ Text, To string }
	if err := json.Unmarshal(r.Head, &message); err != nil {
		return nil, err
	}
	return s.Send(r.Agent, message.To, message.Text)
}

// awaitMessage waits, outside the queue, until the agent is owed something or the wait is over.
func (w *Waiter) awaitMessage(expired <-chan time.Time) (*Reply, error) {
	l := w.lane
	for over := false; ; {
		l.mu.Lock()
		a := l.agent(w.call.Agent)
		if over || l.closed || len(a.messages)+len(a.notices)+len(l.inbox(w.call.Agent).owed) > 0 {
			defer l.mu.Unlock()
			return w.reply(l.kernel.Describe()), nil
		}
		arrived := a.arrived
		l.mu.Unlock()
		select {
		case <-arrived:
		case <-expired:
			over = true
		case <-w.ctx.Done():
			return nil, context.Cause(w.ctx)
		}
	}
}
