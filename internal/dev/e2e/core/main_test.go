// Package core tests the tool, the wire and the kernel's life through the built binary.
package core

import (
	"encoding/json"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type args = harness.Args

var contains = harness.Contains

func serve(t *testing.T, flags ...string) *harness.Client {
	t.Parallel()
	return harness.Serve(t, flags...)
}

func newMachine(t *testing.T) *harness.Machine {
	t.Parallel()
	return harness.NewMachine(t)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.2000v, want %.2000v", any(got), any(want))
	}
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}

// gated is the start of a cell that says it has begun, and then waits for the test to create the file "go".
const gated = `import os, time
open("begun", "w").close()
while not os.path.exists("go"):
    time.sleep(0.005)
`
