// Package snapshot tests, through the real binary, that checkpoints change no result and bring back what they claim.
package snapshot

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A topic is a cell that makes some state, and steps that change and show it, in any order and any number of times.
// In testdata, "# %% TITLE" begins a topic and "# step" each step. A line "# loses: A, B" lists the names that a
// restore must report, and "# loses in the live kernel: C" those that only a save without a copy adds.
type topic struct {
	title, setup     string
	steps            []string
	loses, losesLive []string
}

func readTopics(t *testing.T, file string) (topics []*topic) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n# %% ")[1:] {
		title, body, _ := strings.Cut(section, "\n")
		blocks := strings.Split(body, "\n# step\n")
		topics = append(topics, &topic{title, blocks[0], blocks[1:], listed(body, "# loses: "), listed(body, "# loses in the live kernel: ")})
	}
	return topics
}

func listed(text, prefix string) []string {
	_, rest, found := strings.Cut(text, prefix)
	if !found {
		return nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Split(line, ", ")
}

type cell struct {
	*topic
	code string
}

// generate returns a session whose first part sets up every topic among random steps, and where that part ends.
// The second has more random steps, and the last every step once, so that nothing goes unseen.
func generate(topics []*topic, chance *rand.Rand) (session []cell, setUp, lastPart int) {
	var begun []*topic
	addSteps := func(count int) {
		for range count {
			chosen := begun[chance.IntN(len(begun))]
			session = append(session, cell{chosen, chosen.steps[chance.IntN(len(chosen.steps))]})
		}
	}
	for _, i := range chance.Perm(len(topics)) {
		begun = append(begun, topics[i])
		session = append(session, cell{topics[i], topics[i].setup})
		addSteps(chance.IntN(3))
	}
	setUp = len(session)
	addSteps(2 * len(topics))
	lastPart = len(session)
	for _, each := range begun {
		for _, step := range each.steps {
			session = append(session, cell{each, step})
		}
	}
	return session, setUp, lastPart
}
