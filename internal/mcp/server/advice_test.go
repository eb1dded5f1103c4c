package server

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestAdviceKeepsItsBoundsAndItsEssentials(t *testing.T) {
	sentences := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"A sentence. ", "\n- a rule", "規則", strings.Repeat("x", 300)}), 1, 60),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		p := profileOf(rapid.SampledFrom([]string{"a program", "claude-ai", "codex", "gemini-cli"}).Draw(t, "client"))
		inForce := append(rapid.SliceOfN(sentences, 0, 5).Draw(t, "in force"), "The shortest.")
		s := &Server{InForce: inForce, Guidance: inForce}
		for limit, text := range map[int]string{maxDescription: s.description(p), maxInstructions: s.instructions(p)} {
			if len(text) > limit || !utf8.ValidString(text) || !strings.Contains(text, p.defaultsAdvice()) || !strings.Contains(text, "The shortest.") {
				t.Fatalf("%d bytes of %d: %s", len(text), limit, text)
			}
		}
	})
}

func TestARuleIsShownWholeOrNotAtAll(t *testing.T) {
	const rules = "Rules:\n- allow write. Only in out/\n- deny write. Everywhere but in a folder with a long name"
	if got := shorten(rules, len(rules)-1); got != "Rules:\n- allow write. Only in out/ [more not shown]" {
		t.Error(got)
	}
}
