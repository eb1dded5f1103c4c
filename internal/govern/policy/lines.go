package policy

import (
	"bytes"

	"github.com/pelletier/go-toml/v2/unstable"
)

// keyLines says where keys stand in the text, which the TOML decoder does not keep.
type keyLines struct {
	top   map[string]int
	rules []map[string]int // "" is the [[rule]] header
}

// of falls back on the rule's header for a key that is absent, and on the list for rules written inline.
func (l keyLines) of(rule int, key string) int {
	if rule >= len(l.rules) {
		return l.top["rule"]
	}
	if line, ok := l.rules[rule][key]; ok {
		return line
	}
	return l.rules[rule][""]
}

// locate expects valid TOML.
func locate(text []byte) keyLines {
	lines := keyLines{top: map[string]int{}}
	scope := lines.top
	line, counted := 1, 0
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		keys := node.Key()
		keys.Next()
		key, offset := string(keys.Node().Data), int(keys.Node().Raw.Offset)
		line += bytes.Count(text[counted:offset], []byte("\n"))
		counted = offset
		if node.Kind == unstable.KeyValue {
			scope[key] = line
			continue
		}
		if lines.top[key] == 0 {
			lines.top[key] = line
		}
		scope = map[string]int{"": line}
		if node.Kind == unstable.ArrayTable && key == "rule" && keys.IsLast() {
			lines.rules = append(lines.rules, scope)
		}
	}
	return lines
}
