package ticket

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"
)

func TestCargoTakesThePlaceOfItsStandIns(t *testing.T) {
	var ticket Ticket
	carried, plain := map[string]any{}, map[string]any{}
	for i, size := range []int{0, 1, pipeful/4*3 - 1, pipeful / 4 * 3, pipeful/4*3 + 1, 3 * pipeful} {
		data, key := bytes.Repeat([]byte{byte(i), 0xFF, '"'}, size)[:size], string(rune('z'-i))
		carried[key], plain[key] = ticket.CarryBytes(data), data
	}
	carried["value"], plain["value"] = ticket.CarryJSON([]byte(`{"a":[1]}`)), map[string]any{"a": []int{1}}
	ticket.CarryJSON([]byte(`"of a reply that was given up"`))
	line, _ := json.Marshal(carried)
	want, _ := json.Marshal(plain)
	if got := ticket.Reply(line); !bytes.Equal(got, want) {
		t.Errorf("got %.200s, want %.200s", got, want)
	}

	gone, w := io.Pipe()
	_ = gone.Close()
	if err := ticket.WriteReply(w, line); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a reply that nobody read gave %v", err)
	}
}
