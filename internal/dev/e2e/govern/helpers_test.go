package govern_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type args = harness.Args

// A site is a machine with the file data/a.txt in its workspace.
type site struct {
	*harness.Machine
	data string // the data directory
}

const removeA = "import os; os.remove('data/a.txt')"

func newSite(t *testing.T) site {
	t.Parallel()
	m := harness.NewMachine(t)
	s := site{m, filepath.Join(m.Home, "amkernel-data")}
	s.Env = append(s.Env, "AMKERNEL_DATA_DIR="+s.data)
	s.WriteFile("data/a.txt", "kept")
	return s
}

func rule(name, on, match, action string) string {
	text := fmt.Sprintf("[[rule]]\nname = %q\non = %q\naction = %q\n", name, on, action)
	if match != "" {
		text += fmt.Sprintf("match = %q\n", match)
	}
	return text
}

// policy writes the rules to a file, and returns the flag that names it.
func (s site) policy(rules ...string) string {
	return "--policy=" + s.WriteFile("policy.toml", strings.Join(rules, "\n"))
}

func (s site) asking() string { return s.policy(rule("careful", "delete", "data", "ask")) }

func (s site) expectKept(want bool) {
	s.T.Helper()
	if kept := s.ReadFile("data/a.txt") == "kept"; kept != want {
		s.T.Fatalf("data/a.txt kept: %v, want %v", kept, want)
	}
}

// run returns all that a command printed.
func (s site) run(wantStatus int, words ...string) string {
	s.T.Helper()
	stdout, stderr, status := s.Run(words...)
	if status != wantStatus {
		s.T.Fatalf("%v: status %d, want %d\n%s%s", words, status, wantStatus, stdout, stderr)
	}
	return stdout + stderr
}

// awaitRequest returns the ID of the one open request.
func (s site) awaitRequest() string {
	s.T.Helper()
	var open []struct{ ID string }
	harness.Eventually(s.T, "a request is open", func() bool {
		decode(s.T, []byte(s.run(0, "approve", "--json")), &open)
		return len(open) == 1
	})
	return open[0].ID
}

func decode(t testing.TB, text []byte, into any) {
	t.Helper()
	if err := json.Unmarshal(text, into); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.4000s", part, text)
		}
	}
}

func expectInvalid(t testing.TB, reply harness.Message, parts ...string) {
	t.Helper()
	if reply.Error == nil || reply.Error.Code != -32602 {
		t.Fatalf("want error -32602, got %s", reply.Line)
	}
	harness.Contains(t, reply.Error.Message, parts...)
}
