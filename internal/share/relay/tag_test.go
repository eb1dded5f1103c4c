package relay

import (
	"bytes"
	"encoding/json"
	"testing"

	"amkernel/internal/mcp/rpcline"
)

func TestAnswerToADeadHostsQuestionIsDropped(t *testing.T) {
	old, current := &link{tag: "host1:"}, &link{tag: "host2:"}
	question, _ := rpcline.Parse(old.note([]byte(`{"jsonrpc":"2.0","id":1,"method":"elicitation/create"}`)))
	answer := rpcline.Message{ID: question.ID, Result: json.RawMessage(`{}`)}
	if got := string(old.untagged(answer)); got != `{"jsonrpc":"2.0","id":1,"result":{}}` {
		t.Errorf("the host that asked gets %s", got)
	}
	if got := current.untagged(answer); got != nil {
		t.Errorf("its successor gets %s", got)
	}
	cancel, _ := rpcline.Parse(old.note([]byte(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)))
	if !bytes.Equal(cancel.CancelledID(), question.ID) {
		t.Errorf("cancelled %s, but asked %s", cancel.CancelledID(), question.ID)
	}
}
