// Package names has the one rule for the names of kernels, shares, agents and proxies, which also become file names.
package names

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// MaxLength is in bytes.
const MaxLength = 64

const punctuation = "_.-"

// Check returns the rule as a predicate, to follow the name in a message, if the name breaks it.
func Check(name string) error {
	if !Valid(name) {
		return errors.New("must be 1 to 64 ASCII letters, digits, `_`, `.` or `-`, and start with a letter or digit")
	}
	return nil
}

func Valid(name string) bool {
	return name != "" && len(name) <= MaxLength && !strings.ContainsFunc(name, forbidden) && !strings.Contains(punctuation, name[:1])
}

func forbidden(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
}

// Agent turns what a client calls itself into a valid name: "Visual Studio Code" is Visual-Studio-Code.
func Agent(client string) string {
	words := strings.FieldsFunc(client[:min(len(client), 4*MaxLength)], forbidden)
	name := strings.TrimLeft(strings.Join(words, "-"), punctuation)
	return cmp.Or(name[:min(len(name), MaxLength)], "agent")
}

// Unused returns wanted, or else the first of wanted-2, wanted-3… that is not taken, cut to fit.
func Unused(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		suffix := fmt.Sprintf("-%d", n)
		name = wanted[:min(len(wanted), MaxLength-len(suffix))] + suffix
	}
	return name
}
