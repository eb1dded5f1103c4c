package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Warnings describes what is valid but will hardly do what its writer meant.
func (p *Policy) Warnings() (warnings []string) {
	if len(p.Rules) == 0 {
		return []string{"has no rules, so it allows everything"}
	}
	for _, rule := range p.Rules {
		var globs []string
		for _, glob := range rule.Match {
			globs = append(globs, splitList(glob, !slices.Contains(rule.On, Spawn))...)
		}
		if len(globs) > 0 && !slices.Equal(globs, rule.Match) {
			for i, glob := range globs {
				globs[i] = strconv.Quote(glob)
			}
			warnings = append(warnings, fmt.Sprintf("has a glob in rule %q that looks like a list, but is matched as one name; for several, write match = [%s]",
				rule.Name, strings.Join(globs, ", ")))
		}
	}
	return warnings
}

// splitList cuts a glob where a person would see the end of an item. Spaces count only between words that each have a wildcard.
func splitList(glob string, atSpaces bool) (items []string) {
	depth := 0
	for _, item := range strings.FieldsFunc(glob, func(r rune) bool {
		switch r {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		return depth <= 0 && strings.ContainsRune(",;|", r)
	}) {
		words := strings.Fields(item)
		if atSpaces && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(word, "*") }) {
			items = append(items, words...)
		} else if len(words) > 0 {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}
