package proxy

import (
	"bytes"
	"encoding/json"
)

// field returns the value at path in nested objects, or nil.
func field(value json.RawMessage, path ...string) json.RawMessage {
	for _, name := range path {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return nil
		}
		value = object[name]
	}
	return value
}

func textField(value json.RawMessage, path ...string) string {
	var text string
	_ = json.Unmarshal(field(value, path...), &text) // anything but a string counts as absent
	return text
}

// decode keeps numbers as they were written. It returns nil for what is not JSON.
func decode(raw json.RawMessage) any {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	_ = decoder.Decode(&value)
	return value
}

func encode(value any) json.RawMessage {
	raw, _ := json.Marshal(value) // only ever given decoded JSON and plain maps
	return raw
}
