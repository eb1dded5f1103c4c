package clients

import (
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// inspect runs the Inspector's command line, which starts a server of its own each time.
func inspect(t *testing.T, era string, arguments ...string) string {
	m := harness.NewMachine(t)
	script := filepath.Join(harness.Need(t, "TEST_NODE_MODULES"), ".bin", "mcp-inspector")
	cmd := command(m, harness.Need(t, "TEST_NODE24"), script, append([]string{
		"--cli", harness.Binary(), "serve", "--protocol-era", era, "--connect-timeout", "170000",
		"-e", "AMKERNEL_PYTHON=" + harness.Python(t), "-e", "TMPDIR=" + m.Temp,
	}, arguments...))
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("the Inspector failed (%v):\n%s%s", err, output, &complaints)
	}
	return string(output)
}

func TestInspectorFindsSchemasPortable(t *testing.T) {
	t.Parallel()
	// --strict fails on a schema that some client rejects. It only warns of the two fields that hold any JSON value.
	harness.Contains(t, inspect(t, "legacy", "--method", "tools/list", "--strict"), `"python_exec"`, `"outputSchema"`)
}

func TestInspectorRunsCell(t *testing.T) {
	t.Parallel()
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			output := inspect(t, era, "--method", "tools/call", "--tool-name", "python_exec",
				"--tool-arg", "code="+showPixel+"6 * 7", "timeout=170", "reset=true")
			harness.Contains(t, output, `"status": "completed"`, `"result": 42`, pixel)
		})
	}
}
