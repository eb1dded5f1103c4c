package confedit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// TOML handles headers, dotted keys and inline tables. The keys that it writes must be bare keys.
type TOML struct{}

func (TOML) assigns() string { return " = " }

func (TOML) decode(text string) (map[string]any, error) {
	tree := map[string]any{}
	err := toml.Unmarshal([]byte(text), &tree)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return tree, err
}

// A statement is a [header] or a key with its value, at the top level or inside an inline table.
type statement struct {
	kind              unstable.Kind // Table or ArrayTable for a header, else the value's
	path              []string      // from the root
	scope             int           // how much of path the enclosing table supplies
	inline            bool
	start, value, end int
}

func (s statement) isHeader() bool { return s.kind == unstable.Table || s.kind == unstable.ArrayTable }

func parseTOML(text string) ([]statement, error) {
	var parser unstable.Parser
	var statements []statement
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			statements = appendKeyValue(statements, text, node, table, false)
			continue
		}
		var start, end int
		table, start, end = keyOf(node)
		statements = append(statements, statement{kind: node.Kind, path: table,
			start: skip(text, lineStart(text, start), blanks), end: skip(text, skip(text, end, blanks), "]")})
	}
	return statements, parser.Error()
}

func keyOf(node *unstable.Node) (key []string, start, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		if key == nil {
			start = int(part.Raw.Offset)
		}
		key, end = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return key, start, end
}

func appendKeyValue(statements []statement, text string, node *unstable.Node, table []string, inline bool) []statement {
	key, start, keyEnd := keyOf(node)
	s := statement{node.Value().Kind, slices.Concat(table, key), len(table), inline, start, skip(text, keyEnd, blanks+"="), int(node.Raw.Offset + node.Raw.Length)}
	statements = append(statements, s)
	if s.kind == unstable.InlineTable {
		for children := node.Value().Children(); children.Next(); {
			statements = appendKeyValue(statements, text, children.Node(), s.path, true)
		}
	}
	return statements
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func (TOML) set(text string, path []string, literal string) (string, error) {
	statements, err := parseTOML(text)
	if err != nil {
		return "", err
	}
	table, newline := path[:len(path)-1], newlineOf(text)
	assignment := func(scope int) string { return strings.Join(path[scope:], ".") + " = " + literal }
	for _, s := range statements {
		if !s.isHeader() && slices.Equal(s.path, path) {
			return splice(text, s.value, s.end, literal), nil
		}
		if hasPrefix(table, s.path) && s.kind != unstable.Table && s.kind != unstable.InlineTable {
			return "", fmt.Errorf("line %d: %s must be a table", lineNumber(text, s.start), strings.Join(s.path, "."))
		}
	}
	// TOML lets a table grow only where it was begun: after its last key, in its braces, or under its header.
	for _, s := range slices.Backward(statements) {
		sibling := !s.isHeader() && len(s.path) > len(table) && hasPrefix(s.path, table) && s.scope <= len(table)
		switch at := lineEnd(text, s.end); {
		case sibling && s.inline:
			return splice(text, s.end, s.end, ", "+assignment(s.scope)), nil
		case sibling:
			return splice(text, at, at, newline+indentAt(text, s.start)+assignment(s.scope)), nil
		case s.kind == unstable.Table && slices.Equal(s.path, table):
			return splice(text, at, at, newline+indentAt(text, s.start)+assignment(len(table))), nil
		case s.kind == unstable.InlineTable && hasPrefix(table, s.path):
			first := skip(text, s.value+1, blanks)
			if text[skip(text, first, whitespace)] == '}' {
				return splice(text, first, first, assignment(len(s.path))), nil
			}
			return splice(text, first, first, assignment(len(s.path))+", "), nil
		}
	}
	section := "[" + strings.Join(table, ".") + "]" + newline + assignment(len(table))
	switch {
	case text == "":
		return section + newline, nil
	case strings.HasSuffix(text, "\n"):
		return text + newline + section + newline, nil
	}
	return text + newline + newline + section, nil
}

func (TOML) removeOne(text string, path []string) (string, error) {
	statements, err := parseTOML(text)
	if err != nil {
		return "", err
	}
	// From the end, so that keys go before their header.
	for _, s := range slices.Backward(statements) {
		switch {
		case !hasPrefix(s.path, path) || s.inline && s.scope >= len(path):
		case s.inline:
			return removeInline(text, s), nil
		case s.isHeader():
			return removeHeader(text, s), nil
		default:
			return cut(text, s.start, s.end), nil
		}
	}
	return text, nil
}

func removeInline(text string, s statement) string {
	if after := skip(text, s.end, whitespace); text[after] == ',' {
		return cut(text, s.start, after+1)
	}
	if before := strings.TrimRight(text[:s.start], blanks); strings.HasSuffix(before, ",") {
		return splice(text, len(before)-1, s.end, "")
	}
	return cut(text, s.start, s.end)
}

// removeHeader also takes the blank line that set a section apart.
func removeHeader(text string, s statement) string {
	start, newline := lineStart(text, s.start), newlineOf(text)
	if end := skip(text, s.end, blanks); end == lineEnd(text, end) && strings.HasSuffix(text[:start], "\n"+newline) {
		return dropLines(text, start-len(newline), end)
	}
	return cut(text, s.start, s.end)
}
