package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxGlobBytes = 1024
	maxChoices   = 256
	// Python's matcher backtracks, so each further wildcard multiplies the time that a miss can take.
	maxWildcards = 8
)

// expandBraces turns "*.{csv,tsv}" into "*.csv" and "*.tsv".
func expandBraces(glob string) ([]string, error) {
	var done []string
	for todo := []string{glob}; len(todo) > 0; todo = todo[1:] {
		if len(done)+len(todo) > maxChoices {
			return nil, fmt.Errorf("more than %d choices", maxChoices)
		}
		open := strings.LastIndex(todo[0], "{")
		if open < 0 {
			done = append(done, todo[0])
			continue
		}
		choices, rest, closed := strings.Cut(todo[0][open+1:], "}")
		if !closed {
			return nil, errors.New("a { is never closed")
		}
		for choice := range strings.SplitSeq(choices, ",") {
			todo = append(todo, todo[0][:open]+choice+rest)
		}
	}
	return done, nil
}

// wildcards translates *, ? and [classes]. anyChar is the expression for one character.
func wildcards(glob, anyChar string) (string, error) {
	var pattern strings.Builder
	for {
		i := strings.IndexAny(glob, "*?[")
		if i < 0 {
			return pattern.String() + regexp.QuoteMeta(glob), nil
		}
		pattern.WriteString(regexp.QuoteMeta(glob[:i]))
		wildcard := glob[i]
		glob = glob[i+1:]
		switch wildcard {
		case '*':
			pattern.WriteString(anyChar + "*")
			glob = strings.TrimLeft(glob, "*")
		case '?':
			pattern.WriteString(anyChar)
		case '[':
			members, rest, closed := strings.Cut(glob, "]")
			class, err := characterClass(members)
			if !closed {
				err = errors.New("a [ is never closed")
			}
			if err != nil {
				return "", err
			}
			pattern.WriteString(class)
			glob = rest
		}
	}
}

func characterClass(members string) (string, error) {
	class, runes := "[", []rune(members)
	if len(runes) > 0 && (runes[0] == '!' || runes[0] == '^') {
		class, runes = "[^/", runes[1:]
	}
	if len(runes) == 0 {
		return "", errors.New("[] holds no character")
	}
	for i := 0; i < len(runes); i++ {
		class += classMember(runes[i])
		if i+2 < len(runes) && runes[i+1] == '-' {
			if runes[i+2] < runes[i] {
				return "", fmt.Errorf("the range %s runs backwards", string(runes[i:i+3]))
			}
			class += "-" + classMember(runes[i+2])
			i += 2
		}
	}
	return class + "]", nil
}

// classMember escapes ASCII by number, because Go and Python give punctuation in a class different meanings.
func classMember(r rune) string {
	if r < 0x80 {
		return fmt.Sprintf(`\x%02x`, r)
	}
	return string(r)
}
