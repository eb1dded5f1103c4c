// Package editing tests the loop of editing, running again and debugging, through the real binary.
package editing

import (
	"encoding/json"
	"runtime"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func science(t *testing.T) *harness.Client {
	t.Helper()
	return harness.Serve(t, "--python", harness.Need(t, "TEST_SCIENCE_PYTHON"))
}

func needSignals(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs POSIX signals")
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

// waitsAt fails the test unless the cell is waiting for input with this prompt.
func waitsAt(t *testing.T, reply harness.Reply, prompt string) harness.Reply {
	t.Helper()
	var result struct{ Prompt *string }
	if err := json.Unmarshal([]byte(reply.Expect(t, "running", "").Text()), &result); err != nil || result.Prompt == nil {
		t.Fatalf("no prompt (%v): %s", err, reply.Text())
	}
	same(t, "the prompt", *result.Prompt, prompt)
	return reply
}
