package mailbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"amkernel/internal/output/reply"
	"amkernel/internal/run/kernel"
)

const (
	MaxMessageBytes = 16 << 10
	maxPending      = 1000
)

// CheckMessage refuses a text that is too long to send.
func CheckMessage(text string) error {
	if len(text) > MaxMessageBytes {
		return fmt.Errorf("a message is limited to 16 KiB, and this one has %d bytes", len(text))
	}
	return nil
}

// Send leaves a message for one agent, or with an empty to for all but the sender. It returns the recipients.
func (m *Mailbox) Send(from, to, text string) ([]string, error) {
	if err := CheckMessage(text); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.shared {
		return nil, errors.New("there is nobody to send to: no agent shares this kernel (see --share)")
	}
	recipients := slices.DeleteFunc(slices.Sorted(maps.Keys(m.agents)), func(name string) bool { return !m.agents[name].joined })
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
	recipients, err := m.withRoom(recipients)
	if err != nil {
		return nil, err
	}
	for _, name := range recipients {
		a := m.agents[name]
		a.Messages = append(a.Messages, reply.Message{From: from, Text: text})
		a.wake()
	}
	return recipients, nil
}

// withRoom fails if a recipient's mailbox is full. An agent that is away may never
// come back, so it is passed over, and told, rather than silence the others for good.
func (m *Mailbox) withRoom(recipients []string) (open []string, err error) {
	var full []string
	for _, name := range recipients {
		if len(m.agents[name].Messages) < maxPending {
			open = append(open, name)
		} else {
			full = append(full, name)
		}
	}
	for _, name := range full {
		if len(open) == 0 || m.agents[name].attending > 0 {
			return nil, fmt.Errorf("agent %q has 1,000 messages pending, which is the limit; nothing was sent", name)
		}
	}
	for _, name := range full {
		m.agents[name].notify("Some messages were not kept for you, because 1,000 were already pending.")
	}
	return open, nil
}

// SendFromCell is the service behind amkernel.send.
func (m *Mailbox) SendFromCell(_ context.Context, r kernel.Request) (any, error) {
	var message struct{ Text, To string }
	if err := json.Unmarshal(r.Head, &message); err != nil {
		return nil, err
	}
	return m.Send(r.Agent, message.To, message.Text)
}
