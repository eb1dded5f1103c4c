package settings

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"amkernel/internal/system/files"
)

// An entry is one setting in the file. Its value is text or a list of text, as on the command line.
type entry struct {
	key   string
	line  int
	value any
}

func readFile(path string, known func(name string) bool) (map[string]entry, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("reading the config file: %w", err)
	}
	entries, err := parse(text, known)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return entries, nil
}

// parse takes a flag's name as the key, with - or _ between its words. Its error starts with the line.
func parse(text []byte, known func(name string) bool) (map[string]entry, error) {
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		line := 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, fmt.Errorf("%d: %w (text needs quotes; a Windows path needs 'single' ones)", line, err)
	}
	entries := map[string]entry{}
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		keys := expression.Key()
		keys.Next()
		e := entry{key: string(keys.Node().Data), line: 1 + bytes.Count(text[:keys.Node().Raw.Offset], []byte("\n"))}
		name := strings.ReplaceAll(e.key, "_", "-")
		_, isTable := values[e.key].(map[string]any)
		_, repeated := entries[name]
		switch {
		case isTable || expression.Kind != unstable.KeyValue:
			return nil, fmt.Errorf("%d: unknown key %q: the file has no tables, only settings at the top", e.line, e.key)
		case !known(name):
			return nil, fmt.Errorf("%d: unknown key %q; the keys are the flags of `amkernel serve --help`, without the dashes in front", e.line, e.key)
		case repeated:
			return nil, fmt.Errorf("%d: %q is set twice", e.line, e.key)
		}
		e.value = asText(values[e.key])
		entries[name] = e
	}
	return entries, nil
}

func asText(value any) any {
	items, isList := value.([]any)
	if !isList {
		return fmt.Sprint(value)
	}
	for i := range items {
		items[i] = fmt.Sprint(items[i])
	}
	return items
}
