package harness

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"time"
)

func (c *Client) receive(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		message := Message{Line: lines.Text()}
		if !json.Valid(lines.Bytes()) {
			c.T.Errorf("standard output holds a line that is not JSON: %.200q", message.Line)
		}
		_ = json.Unmarshal(lines.Bytes(), &message) // a batch has only its Line
		c.mu.Lock()
		c.inbox = append(c.inbox, message)
		close(c.changed)
		c.changed = make(chan struct{})
		c.mu.Unlock()
	}
	c.mu.Lock()
	close(c.changed)
	c.changed = nil
	c.mu.Unlock()
	_ = c.Cmd.Wait()
	close(c.exited)
}

// Await takes the reply to a request.
func (c *Client) Await(id int) Message {
	c.T.Helper()
	return c.Take(func(m Message) bool { return m.Method == "" && string(m.ID) == strconv.Itoa(id) })
}

// Next takes the oldest message.
func (c *Client) Next() Message {
	c.T.Helper()
	return c.Take(func(Message) bool { return true })
}

// Take waits for the oldest message that matches, and leaves the others.
func (c *Client) Take(matches func(Message) bool) Message {
	c.T.Helper()
	deadline := time.After(Patience)
	for {
		c.mu.Lock()
		if i := slices.IndexFunc(c.inbox, matches); i >= 0 {
			defer c.mu.Unlock()
			message := c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
			return message
		}
		changed := c.changed
		c.mu.Unlock()
		if changed == nil {
			c.T.Fatal("the server closed its output before the expected message")
		}
		select {
		case <-changed:
		case <-deadline:
			c.T.Fatal("the expected message did not come")
		}
	}
}

// Unread returns the messages that have arrived and were not taken.
func (c *Client) Unread() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.inbox)
}
