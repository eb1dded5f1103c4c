package policy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"amkernel/internal/system/files"
)

const (
	maxRules     = 1000
	maxNameRunes = 100
)

// Error is a mistake in a policy file.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Load reads and checks a policy file.
func Load(path string) (*Policy, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	policy, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("policy %s, %w", path, err)
	}
	return policy, nil
}

// Parse checks a policy's text. Anything unknown is an *Error, since a misspelt rule would protect nothing.
func Parse(text []byte) (*Policy, error) {
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		line := 1
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = decode.Position()
		}
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if lines := bytes.Split(text, []byte("\n")); line <= len(lines) && bytes.ContainsAny(lines[line-1], "\u00a0“”‘’") {
			cause += "; the line has a no-break space or curly quotes, as text pasted from a page often does"
		}
		return nil, &Error{line, "not valid TOML: " + cause}
	}
	lines := locate(text)
	for _, key := range slices.Sorted(maps.Keys(document)) {
		switch {
		case key == "version" && document[key] != int64(1):
			return nil, &Error{lines.top[key], "this amkernel reads version = 1 only"}
		case key != "version" && key != "rule":
			return nil, &Error{lines.top[key], fmt.Sprintf("unknown key %q; each rule starts with [[rule]]", key)}
		}
	}
	tables, ok := document["rule"].([]any)
	if !ok && document["rule"] != nil {
		return nil, &Error{lines.top["rule"], "each rule starts with [[rule]], in double brackets"}
	}
	if len(tables) > maxRules {
		return nil, &Error{lines.of(maxRules, ""), fmt.Sprintf("more than %d rules", maxRules)}
	}
	policy := &Policy{}
	for i, table := range tables {
		rule, key, err := parseRule(table)
		if _, taken := policy.Rule(rule.Name); err == nil && taken {
			key, err = "name", fmt.Errorf("an earlier rule is also named %q", rule.Name)
		}
		if err != nil {
			return nil, &Error{lines.of(i, key), err.Error()}
		}
		policy.Rules = append(policy.Rules, rule)
	}
	return policy, nil
}

// parseRule also returns the key that an error is about.
func parseRule(value any) (rule Rule, key string, err error) {
	table, ok := value.(map[string]any)
	if !ok {
		return rule, "", errors.New("each rule is a [[rule]] table")
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains([]string{"name", "on", "match", "action"}, key) {
			return rule, key, fmt.Errorf("unknown key %q; a rule has name, on, match and action", key)
		}
	}
	// Values are judged before absences, so that the error points at a line that is wrong.
	for _, key := range []string{"name", "on", "action", "match"} {
		if value, given := table[key]; given {
			if err := rule.set(key, value); err != nil {
				return rule, key, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	for _, key := range []string{"name", "on", "action"} {
		if table[key] == nil {
			return rule, "", fmt.Errorf("this rule lacks the key %q", key)
		}
	}
	return rule, "", nil
}

func (r *Rule) set(key string, value any) error {
	if _, single := value.(string); !single && (key == "name" || key == "action") {
		return errors.New("must be one quoted string")
	}
	words, err := stringList(value)
	if err != nil {
		return err
	}
	switch key {
	case "name":
		r.Name = words[0]
		if utf8.RuneCountInString(r.Name) > maxNameRunes {
			return fmt.Errorf("longer than %d characters", maxNameRunes)
		}
	case "action":
		r.Action, err = oneOf(words[0], Allow, Ask, Deny)
	case "on":
		for _, word := range words {
			on, err := oneOf(word, Read, Write, Delete, Connect, Spawn, Import, MCP)
			if err != nil {
				return err
			}
			if !slices.Contains(r.On, on) {
				r.On = append(r.On, on)
			}
		}
	case "match":
		r.Match = words
		for _, glob := range words {
			if err := checkGlob(r.On, glob); err != nil {
				return fmt.Errorf("%.80q: %w", glob, err)
			}
		}
	}
	return err
}

// stringList takes one string or a list of them.
func stringList(value any) ([]string, error) {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	if len(items) == 0 {
		return nil, errors.New("the list is empty")
	}
	words := make([]string, len(items))
	for i, item := range items {
		word, ok := item.(string)
		words[i] = strings.TrimSpace(word)
		switch {
		case !ok:
			return nil, errors.New("must be a quoted string or a list of them")
		case words[i] == "":
			return nil, errors.New("must not be empty")
		case strings.ContainsFunc(word, unicode.IsControl):
			return nil, fmt.Errorf("%.80q holds a control character; write paths with /", word)
		}
	}
	return words, nil
}

func oneOf[T ~string](word string, choices ...T) (T, error) {
	choice := T(strings.ToLower(word))
	if !slices.Contains(choices, choice) {
		return "", fmt.Errorf("%.80q is not one of %s", word, join(choices))
	}
	return choice, nil
}
