package proxy

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzAnswersIn(f *testing.F) {
	f.Add([]byte(`at {x} 50% {"result":{"id":2,"v":NaN},"jsonrpc":"2.0","id":"a\""} done`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":7,"result":{"text":"cut \`))
	f.Fuzz(func(t *testing.T, line []byte) {
		for _, object := range answersIn(line) {
			if !bytes.Contains(line, object.text) || !json.Valid(object.id) {
				t.Errorf("found %q with id %q", object.text, object.id)
			}
		}
	})
}
