package server

import (
	"cmp"
	"encoding/json"
	"strings"

	"amkernel/internal/system/names"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const toolName = "python_exec"

// maxDescription is where some clients cut or refuse a tool's description.
const maxDescription = 1024

const description = "Run a Python cell in a persistent kernel, as in a notebook. State persists between calls, which run in order; " +
	"changes made before an exception stay. `reset` destroys variables and the kernel's processes, and spares files and artifacts. " +
	"`input()` is unsupported. Check `status` and `kernelState` (shown when not completed and alive): after `running`, call with empty `code` to wait; " +
	"a dead kernel needs `restore` or `reset`. Plots and large output become artifacts, which expire and are untrusted."

func (s *Server) confinement() string {
	return cmp.Or(s.Confinement, "Code is not confined: it has the user's full access to files and the network.")
}

func (s *Server) describe() string {
	text := []rune(strings.Join(append([]string{description, s.confinement()}, s.InForce...), " "))
	return string(text[:min(len(text), maxDescription)])
}

func (s *Server) tool(p profile) *mcp.Tool {
	tool := &mcp.Tool{
		Name: toolName, Title: "Execute Python", Description: s.describe(), InputSchema: inputSchema(),
		Annotations: &mcp.ToolAnnotations{Title: "Execute Python", DestructiveHint: new(true), OpenWorldHint: new(true)},
	}
	if p.format == Structured {
		tool.OutputSchema = outputSchema()
	}
	return tool
}

// The schemas are built by hand, and plainly: real clients drop a tool for $ref, `true`, type arrays and more.
type schema = jsonschema.Schema

type properties = map[string]*schema

func object(fields properties, required ...string) *schema {
	return &schema{Type: "object", Properties: fields, Required: required}
}

func typed(name string) *schema   { return &schema{Type: name} }
func array(item *schema) *schema  { return &schema{Type: "array", Items: item} }
func oneOf(values ...any) *schema { return &schema{Type: "string", Enum: values} }

// fields gives each of the space-separated names one type, and adds them to more.
func fields(typeName, names string, more properties) properties {
	if more == nil {
		more = properties{}
	}
	for name := range strings.FieldsSeq(names) {
		more[name] = typed(typeName)
	}
	return more
}

func inputSchema() *schema {
	flag := func(meaning string) *schema {
		return &schema{Type: "boolean", Default: json.RawMessage("false"), Description: meaning}
	}
	input := object(properties{
		"code":  {Type: "string", Description: "One cell of Python, at most 1 MiB. Its last expression is the result. Empty waits for a cell that is still running."},
		"title": {Type: "string", MaxLength: new(maxTitle), Description: "A short label for people."},
		"timeout": {Type: "number", Minimum: new(0.0), Maximum: new(float64(maxSeconds)), Default: json.RawMessage("30"),
			Description: "Seconds, above 0, that the cell may run before it is interrupted."},
		"reset": flag("Start a new kernel first. All variables are lost."),
		"packages": {Type: "array", Items: &schema{Type: "string", MaxLength: new(maxPackageName)}, MaxItems: new(maxPackages),
			Description: "Distributions whose installed versions to report. This installs nothing."},
		"kernel": {Type: "string", MaxLength: new(names.MaxLength), Default: json.RawMessage(`"default"`),
			Description: "Which kernel; each name has its own variables and queue. Letters, digits, _ . and -."},
		"wait": {Type: "number", Minimum: new(0.0), Maximum: new(float64(maxSeconds)),
			Description: "Seconds after which the call answers `running` while the cell goes on. The default suits this client."},
		"interrupt": flag("First stop the cell that is running in this kernel."),
		"restore":   flag("First bring back the variables from before the latest cell, after a crash or to undo it."),
	}, "code")
	input.PropertyOrder = argumentNames
	return input
}

func outputSchema() *schema {
	reference := func() *schema {
		return object(fields("string", "uri name declaredMimeType mimeType sha256", properties{"representation": oneOf("raw", "manifest"), "size": typed("integer")}))
	}
	result := fields("string", "stdout stderr", fields("integer", "executionCount durationMs checkpoint", properties{
		"status":      oneOf("completed", "failed", "timed_out", "kernel_killed", "running"),
		"kernelState": oneOf("alive", "dead"),
		"result":      {Description: `The last expression: any JSON value, or {kind: "repr", typeName, value, truncated}.`},
		"error":       object(fields("string", "type message", properties{"traceback": array(typed("string"))})),
		"runtime": object(fields("string", "executable pythonVersion workingDirectory environmentKind implementation platform", properties{
			"packages": array(object(fields("string", "name version error", nil))),
		})),
		"output": object(fields("integer", "totalBytes totalLines discardedBytes discardedLines limitBytes", fields("boolean", "truncated limitExceeded", properties{
			"live": oneOf("unavailable", "progress", "failed"), "stdoutArtifact": reference(), "stderrArtifact": reference(),
		}))),
		"displays": array(object(fields("integer", "sequence size width height", fields("string", "mimeType sha256", properties{
			"kind": oneOf("json", "image", "artifact"), "value": {Description: "Any JSON value."}, "inline": typed("boolean"), "artifact": reference(),
		})))),
		"artifacts":  array(reference()),
		"notices":    array(typed("string")),
		"background": object(fields("string", "stdout stderr", nil)),
		"restored": object(properties{
			"executionCount": typed("integer"), "variables": array(typed("string")), "lost": array(object(fields("string", "name reason", nil))),
		}),
		"messages": array(object(fields("string", "from text", nil))),
		"earlier":  array(&schema{Type: "object", Description: "A result of this shape that the caller has not received yet."}),
	}))
	return object(result, "status", "stdout", "stderr", "executionCount", "durationMs", "kernelState", "runtime", "output", "displays", "artifacts")
}
