package policy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"unicode/utf16"

	"github.com/pelletier/go-toml/v2/unstable"
)

const maxFileBytes = 1 << 20

// readText returns a file as UTF-8, also when a Windows editor or shell saved it with a byte order mark.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == 0xFEFF {
			units := make([]uint16, len(data)/2-1)
			for i := range units {
				units[i] = order.Uint16(data[2*i+2:])
			}
			return []byte(string(utf16.Decode(units))), nil
		}
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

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
