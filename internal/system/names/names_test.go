package names

import (
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var nearlyNames = rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-cX-Z0-9_.\- /é]{0,70}`), rapid.StringMatching(`[a-z]{62,66}`))

func TestValidIsTheDocumentedRule(t *testing.T) {
	rule := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	rapid.Check(t, func(t *rapid.T) {
		if name := nearlyNames.Draw(t, "name"); Valid(name) != rule.MatchString(name) {
			t.Fatalf("Valid(%q) = %v", name, Valid(name))
		}
	})
}

func TestClientsOfOneNameGetValidNamesOfTheirOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		client := nearlyNames.Draw(t, "client")
		var given []string
		for range 12 {
			name := Unused(Agent(client), func(name string) bool { return slices.Contains(given, name) })
			if !Valid(name) || slices.Contains(given, name) || given == nil && Valid(client) && name != client {
				t.Fatalf("%q got %q after %q", client, name, given)
			}
			given = append(given, name)
		}
	})
}
