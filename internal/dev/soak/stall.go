package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"amkernel/internal/dev/harness/rig"
)

// stalledCalls of this size give far more replies than a pipe holds.
const stalledCalls = 200

const chattyCell = `import time
for i in range(15):
    print("x" * 2_000_000, flush=True)
    time.sleep(0.05)
open(%q, "w").close()`

// stalledClient stops reading. A running cell must not notice, every reply must come once the
// client reads again, and the server must still exit when its input ends.
func stalledClient(s *soak, times int) (string, error) {
	server, err := s.serve()
	if err != nil {
		return "", err
	}
	stalls := 0
	for stalls = range s.rounds(times) {
		unanswered, err := s.stall(server)
		for err == nil && len(unanswered) > 0 {
			err = takeReply(server, unanswered)
		}
		if err != nil {
			return "", err
		}
	}
	flat, err := s.endFlat(server, "chatty")
	if err != nil {
		return "", err
	}
	if server, err = s.serve(); err == nil {
		_, err = s.stall(server)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d stalls, each with %d calls behind it; %s", stalls, stalledCalls, flat), server.Close()
}

// stall clogs the server's output with replies, and waits for a cell that sends progress into it to end.
func (s *soak) stall(server *rig.Client) (map[int64]bool, error) {
	marker := filepath.Join(s.Workspace, "ended")
	chatty := rig.ExecParams(rig.Object{"code": fmt.Sprintf(chattyCell, marker), "kernel": "chatty"})
	chatty["_meta"] = rig.Object{"progressToken": "chatty"}
	unanswered, params := map[int64]bool{}, chatty
	for range 1 + stalledCalls {
		id := server.NextID()
		if err := server.Send(id, "tools/call", params); err != nil {
			return nil, err
		}
		unanswered[id], params = true, rig.ExecParams(rig.Object{"code": "print('y' * 10_000)"})
	}
	if eventually(func() error { return os.Remove(marker) }) != nil {
		return nil, errors.New("a cell cannot end while its client is not reading")
	}
	return unanswered, nil
}

func takeReply(server *rig.Client, unanswered map[int64]bool) error {
	message, err := server.Receive()
	if err != nil || message.Method != "" {
		return err
	}
	var reply rig.Reply
	if json.Unmarshal(message.Result, &reply) != nil || outcome(reply) != "completed" || !unanswered[message.ID] {
		return fmt.Errorf("a failed, second or foreign reply: id %d, error %v, %.2000s", message.ID, message.Error, reply.Text())
	}
	delete(unanswered, message.ID)
	return nil
}
