// Package clients runs the binary under the official MCP clients, which reject much that raw JSON-RPC lets pass.
package clients

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// pixel is a PNG image.
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNgYGAAAAAEAAH2FzhVAAAAAElFTkSuQmCC"

const showPixel = "import base64\ndisplay(base64.b64decode('" + pixel + "'), mime_type='image/png')\n"

// forEachClient runs a test on the same scenario through each library, which gives the server that name.
func forEachClient(t *testing.T, name string, test func(t *testing.T, library string, c *harness.Client)) {
	t.Parallel()
	for _, library := range []string{"sdk", "client", "client-auto", "python"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			c := relay(t, library, name)
			// A client checks results against the output schema only after it has listed the tool.
			harness.Contains(t, string(c.Request("tools/list", nil).Result), `"python_exec"`)
			test(t, library, c)
			for _, message := range c.Unread() {
				if message.Method == "complaint" {
					t.Errorf("the client complained: %s", message.Params)
				}
			}
		})
	}
}

// relay starts a script of testdata/clients, which passes our requests through a real client.
func relay(t *testing.T, library, name string) *harness.Client {
	m := harness.NewMachine(t)
	arguments := []string{name, harness.Binary(), "serve"}
	if library == "python" {
		return m.Attach(command(m, harness.Need(t, "TEST_SCIENCE_PYTHON"), harness.Testdata(t, "clients", "relay.py"), arguments))
	}
	m.Env = append(m.Env, "TEST_NODE_MODULES="+harness.Need(t, "TEST_NODE_MODULES"))
	return m.Attach(command(m, harness.Need(t, "TEST_NODE24"), harness.Testdata(t, "clients", "relay.mjs"), append([]string{library}, arguments...)))
}

func command(m *harness.Machine, interpreter, script string, arguments []string) *exec.Cmd {
	cmd := exec.Command(interpreter, append([]string{script}, arguments...)...)
	cmd.Dir, cmd.Env = m.Workspace, m.Env
	return cmd
}

func TestRealWork(t *testing.T) {
	forEachClient(t, "test", func(t *testing.T, library string, c *harness.Client) {
		if library == "client-auto" {
			harness.Contains(t, c.Request("revision", nil).Line, "2026-07-28")
		}
		summariseCSV(t, c)
		readBackLargeArtifact(t, c)
		meetEveryKindOfResult(t, c)
		followProgress(t, c)
		outlastRequestTimeout(t, c)
		if library != "python" { // which gives up without telling the server
			giveUpOnCell(t, c)
		}
		if status := c.Close(); status != 0 {
			t.Errorf("the client exited with status %d", status)
		}
	})
}

func summariseCSV(t *testing.T, c *harness.Client) {
	var table strings.Builder
	table.WriteString("city,sales\n")
	for i := 1; i <= 3000; i++ {
		fmt.Fprintf(&table, "%s,%d\n", []string{"Zürich", `"Washington, D.C."`, "東京"}[i%3], i)
	}
	c.WriteFile("sales.csv", table.String())

	c.Equal("import csv\nrows = list(csv.DictReader(open('sales.csv')))\nlen(rows)", "3000")
	c.Must("totals = {}\nfor row in rows:\n    totals[row['city']] = totals.get(row['city'], 0) + int(row['sales'])")
	mistake := c.Exec("totals['Paris']").Expect(t, "failed", "KeyError")
	harness.Contains(t, mistake.Traceback(), "totals['Paris']")
	summary := c.Equal("for city in sorted(totals): print(city, totals[city])\nsum(totals.values())", "4501500")
	if want := "Washington, D.C. 1499500\nZürich 1501500\n東京 1500500\n"; summary.Stdout != want {
		t.Errorf("the summary is %q, not %q", summary.Stdout, want)
	}
}

func readBackLargeArtifact(t *testing.T, c *harness.Client) {
	stored := c.Must("import os\nwrite('noise.bin', noise := os.urandom(20_000_000))\nartifact('noise.bin', noise)\ndel noise").Artifacts
	if len(stored) != 1 || stored[0].Representation != "manifest" {
		t.Fatalf("want one artifact with a manifest, got %+v", stored)
	}
	if got := c.ReadArtifact(stored[0]); len(got) != 20_000_000 || string(got) != c.ReadFile("noise.bin") {
		t.Errorf("the %d bytes read back are not those stored", len(got))
	}
}

// meetEveryKindOfResult has the client check each optional field and content type.
func meetEveryKindOfResult(t *testing.T, c *harness.Client) {
	c.Equal("None", "null")
	harness.Contains(t, c.Must("float('nan')").Value(), `"repr"`)

	rich := c.Call(harness.Args{
		"code":     showPixel + "display([1, None])\nartifact('empty.txt', '')\nprint('x' * 100_000)",
		"packages": []string{"absent-package"},
	}).Expect(t, "completed", "")
	if len(rich.Displays) != 3 || len(rich.Artifacts) != 3 {
		t.Fatalf("want three displays and three artifacts, got %.2000s", rich.Text())
	}
	expectPixel(t, rich)
	for _, artifact := range rich.Artifacts {
		if got := c.ReadArtifact(artifact); len(got) != artifact.Size {
			t.Errorf("%s reads back as %d bytes, not %d", artifact.Name, len(got), artifact.Size)
		}
	}

	if refused := c.Call(harness.Args{"code": "1", "timeout": -1}); !refused.IsError {
		t.Errorf("a negative timeout gave %s", refused.Text())
	}
	unknown := c.DecodeReply(c.Request("tools/call", harness.Args{"name": "absent", "arguments": harness.Args{}}))
	harness.Contains(t, unknown.Text(), "Unknown tool: absent")
	c.Call(harness.Args{"code": "while True: pass", "timeout": 0.05}).Expect(t, "timed_out", "TimeoutError")
	c.Exec("os._exit(3)").Expect(t, "kernel_killed", "KernelCrashed")
	c.Call(harness.Args{"code": "1", "reset": true}).Expect(t, "completed", "")
}

func expectPixel(t *testing.T, reply harness.Reply) {
	t.Helper()
	want, _ := base64.StdEncoding.DecodeString(pixel)
	for _, block := range reply.Content {
		if block.Type == "image" && bytes.Equal(block.Data, want) {
			return
		}
	}
	t.Errorf("the image is missing from %.2000s", reply.Line)
}

func TestTextFormat(t *testing.T) {
	forEachClient(t, "claude-ai", func(t *testing.T, _ string, c *harness.Client) {
		reply := c.Exec(showPixel + "print('hello')\n6 * 7")
		if reply.IsError || reply.Status != "" {
			t.Errorf("want plain text, got %s", reply.Line)
		}
		harness.Contains(t, reply.Text(), "hello", "42")
		expectPixel(t, reply)
	})
}
