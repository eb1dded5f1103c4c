// Package notebook tests that Python written for a notebook runs unchanged, against the real libraries.
package notebook

import (
	"encoding/json"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// science starts a server on the interpreter that has the libraries.
func science(t *testing.T) *harness.Client {
	t.Helper()
	return harness.Serve(t, "--python", harness.Need(t, "TEST_SCIENCE_PYTHON"))
}

// reprForm decodes a result or a display that is not JSON.
func reprForm(t *testing.T, value json.RawMessage) (text string, truncated bool) {
	t.Helper()
	var form struct {
		Kind, Value string
		Truncated   bool
	}
	if err := json.Unmarshal(value, &form); err != nil || form.Kind != "repr" {
		t.Fatalf("not the repr form: %.500s", value)
	}
	return form.Value, form.Truncated
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

// words reduces every run of white space to one space, so that tests do not depend on a table's padding.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }
