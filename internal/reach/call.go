package reach

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// call returns the tool's result as the server wrote it.
func (s *server) call(ctx context.Context, name string, arguments json.RawMessage) (raw json.RawMessage, notices []string, err error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(arguments, &given) != nil || given == nil {
		return nil, nil, errors.New("the arguments must be a JSON object")
	}
	if !s.Offers(name) {
		return nil, nil, errors.New("the server's entry does not allow this tool")
	}
	err = s.use(ctx, func(ctx context.Context, l *link) error {
		tool, err := s.suitableTool(ctx, l, name, given)
		if err != nil {
			return err
		}
		ctx, seen := observed(ctx)
		result, err := l.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		switch written := seen.result.Load(); {
		case err != nil && hasCode(err, jsonrpc.CodeInvalidParams):
			return withSchema(s.cause(err, seen), tool)
		case err != nil:
			return s.failed(l, err, seen)
		case result.IsError && !fitsSchema(arguments, tool):
			return withSchema(failureText(result), tool)
		case result.IsError:
			return errors.New(failureText(result))
		case written == nil:
			return s.failed(l, context.Canceled, seen) // the tap let go of the call, which only the context's end makes it do
		default:
			raw = *written
			if unknown := undeclared(tool, given); len(unknown) > 0 {
				notices = []string{fmt.Sprintf("%s/%s does not declare the arguments %.100q, and may have ignored them.", s.Name, name, unknown)}
			}
			return nil
		}
	})
	return raw, notices, err
}

// suitableTool refuses what a lax server would answer as if all were well. It never refuses by a list that may be out of date.
func (s *server) suitableTool(ctx context.Context, l *link, name string, given map[string]json.RawMessage) (*mcp.Tool, error) {
	known := l.tools.Load()
	if known != nil {
		if tool, err := choose(*known, name, given); err == nil {
			return tool, nil
		}
	}
	select {
	case l.listing <- struct{}{}:
		defer func() { <-l.listing }()
	case <-ctx.Done():
		return nil, errUnsent
	}
	if newer := l.tools.Load(); newer != known {
		return choose(*newer, name, given)
	}
	tools, err := s.listTools(ctx, l)
	if err != nil {
		return nil, err
	}
	return choose(tools, name, given)
}

func choose(tools []*mcp.Tool, name string, given map[string]json.RawMessage) (*mcp.Tool, error) {
	if i := slices.IndexFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i], checkNames(tools[i], given)
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return nil, fmt.Errorf("there is no such tool; %s", choices(name, names))
}

// checkNames catches a misspelt argument, which most servers drop without a word. Values are the server's to judge.
func checkNames(tool *mcp.Tool, given map[string]json.RawMessage) error {
	schema, _ := tool.InputSchema.(map[string]any)
	declared, _ := schema["properties"].(map[string]any)
	names := slices.Sorted(maps.Keys(declared))
	for _, name := range undeclared(tool, given) {
		wasMeant := func(other string) bool { return given[other] == nil && distance(name, other) <= 0.5 }
		if schema["additionalProperties"] == false || slices.ContainsFunc(names, wasMeant) {
			return withSchema(fmt.Sprintf("there is no argument %.100q; %s", name, choices(name, names)), tool)
		}
	}
	required, _ := schema["required"].([]any)
	for _, each := range required {
		name, _ := each.(string)
		property, _ := declared[name].(map[string]any)
		if _, hasDefault := property["default"]; given[name] == nil && !hasDefault {
			return withSchema(fmt.Sprintf("the argument %.100q is missing", name), tool)
		}
	}
	return nil
}

// undeclared is empty for a schema that invites further names, or is too involved to tell.
func undeclared(tool *mcp.Tool, given map[string]json.RawMessage) []string {
	schema, _ := tool.InputSchema.(map[string]any)
	declared, _ := schema["properties"].(map[string]any)
	invites := func(key string) bool { return schema[key] != nil && schema[key] != false }
	if declared == nil || slices.ContainsFunc([]string{"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}, invites) {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return declared[name] != nil })
}

// fitsSchema is false too if the schema cannot be used, so that the model gets to see it.
func fitsSchema(arguments json.RawMessage, tool *mcp.Tool) bool {
	var schema jsonschema.Schema
	var value any
	if json.Unmarshal(schemaText(tool.InputSchema), &schema) != nil || json.Unmarshal(arguments, &value) != nil {
		return false
	}
	resolved, err := schema.Resolve(nil)
	return err == nil && resolved.Validate(value) == nil
}

func withSchema(problem string, tool *mcp.Tool) error {
	return fmt.Errorf("%.2000s\nThe tool's schema: %s", problem, schemaText(tool.InputSchema))
}

// schemaText is nil if there is no schema.
func schemaText(decoded any) json.RawMessage {
	schema, isObject := decoded.(map[string]any)
	if !isObject {
		return nil
	}
	schema = maps.Clone(schema)
	delete(schema, "$schema")
	text, _ := json.Marshal(schema) // it was decoded from JSON
	return text
}

func failureText(result *mcp.CallToolResult) string {
	var parts []string
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			parts = append(parts, text.Text)
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		text, _ := json.Marshal(result.StructuredContent)
		return string(text)
	}
	return cmp.Or(strings.Join(parts, "\n"), "the tool failed and gave no reason")
}
