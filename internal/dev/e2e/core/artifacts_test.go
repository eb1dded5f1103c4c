package core

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// fixedFields is generous for what a result holds beside its previews.
const fixedFields = 3000

const definePNG = `import os, struct, zlib
def png(width, height):
    def chunk(kind, data): return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    rows = b"".join(b"\0" + os.urandom(3 * width) for _ in range(height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b"")
`

func TestLongOutputIsCutAndStoredWhole(t *testing.T) {
	c := serve(t)
	r := c.Must(`for i in range(500_000): print("row", i)`)
	contains(t, r.Stdout, "row 0\n", "row 499999\n")
	equal(t, r.Output.TotalLines, 500_000)
	if len(r.Text()) > 24000+fixedFields || !r.Output.Truncated || r.Output.DiscardedLines < 490_000 {
		t.Errorf("%d bytes of text, output %+v", len(r.Text()), r.Output)
	}
	stored := *r.Output.StdoutArtifact
	contains(t, r.Notice(), stored.URI)
	equal(t, stored.Representation, "manifest")
	whole := c.ReadArtifact(stored)
	equal(t, fmt.Sprintf("%x %d", sha256.Sum256(whole), len(whole)), fmt.Sprint(stored.SHA256, " ", r.Output.TotalBytes))
	c.Equal(fmt.Sprintf("len(read(%q).splitlines())", stored.URI), "500000")
}

func TestEveryPartSharesThePreview(t *testing.T) {
	c := serve(t, "--preview-bytes", "8000")
	r := c.Exec(`import sys
sys.stdout.buffer.write(b"\xff\x01<" * 9000); print('"' * 30000, file=sys.stderr)
for i in range(60): display({"n": i, "pad": "x" * 300}); artifact(f"a{i}", str(i))
raise ValueError("v" * 50000)`).Expect(t, "failed", "ValueError")
	if len(r.Text()) > 8000+2*fixedFields {
		t.Errorf("the result has %d bytes", len(r.Text()))
	}
	equal(t, string(c.ReadArtifact(*r.Output.StdoutArtifact)), strings.Repeat("\xff\x01<", 9000))
	indexURI := regexp.MustCompile(`index (amkernel://[\w/]+)`).FindStringSubmatch(r.Notice())
	if indexURI == nil {
		t.Fatalf("no index in %q", r.Notices)
	}
	index := decode[harness.Result](t, c.ReadResource(indexURI[1]).Bytes())
	equal(t, len(r.Displays)+len(index.Displays), 120)
	equal(t, string(c.ReadArtifact(index.Displays[len(index.Displays)-1].Artifact)), "59")
}

func TestDisplaysAndLinks(t *testing.T) {
	c := serve(t)
	r := c.Must(definePNG + `display({"z": 1, "a": 2}); display(png(3, 2), mime_type="image/png"); artifact("é.csv", "a,b\n", mime_type="text/csv"); display("j" * 30000)`)
	var kinds []string
	for _, d := range r.Displays {
		kinds = append(kinds, fmt.Sprint(d.Sequence, d.Kind))
	}
	for _, block := range r.Content {
		kinds = append(kinds, block.Type)
	}
	equal(t, strings.Join(kinds, " "), "1json 2image 3artifact 4artifact text image resource_link resource_link resource_link")
	equal(t, string(r.Displays[0].Value), `{"z":1,"a":2}`)
	equal(t, fmt.Sprint(r.Displays[1].Width, r.Displays[1].Height, r.Displays[1].Inline), "3 2 true")
	equal(t, r.Content[3].Name+" "+r.Content[3].Title, "artifact-"+path.Base(r.Artifacts[1].URI)+" é.csv")
	equal(t, *c.ReadResource(r.Artifacts[1].URI).Text, "a,b\n")

	c.Exec(`display(b"not a picture", mime_type="image/png")`).Expect(t, "failed", "DisplayError")
	c.Exec(`display(png(3, 2), mime_type="image/jpeg")`).Expect(t, "failed", "DisplayError")
	c.Exec(`artifact("a/b", "x")`).Expect(t, "failed", "ArtifactError")
	many := c.Must(`for i in range(300): display(i)`)
	equal(t, fmt.Sprintf("%d %s %s", len(many.Displays), many.Displays[0].Value, many.Displays[127].Value), "128 0 299")
	contains(t, many.Notice(), "172 displays")
	contains(t, c.Exec(`for i in range(65): artifact("a", "x")`).Expect(t, "failed", "ArtifactError").Error.Message, "64")
}

func TestRepliesWithImagesStaySmall(t *testing.T) {
	c := serve(t)
	r := c.Must(definePNG + `print("<" * 30000); display(png(2400, 300))
for _ in range(5): display(png(300, 300))`)
	if last := r.Displays[5]; len(r.Line) >= 1_000_000 || !r.Displays[0].Inline || last.Inline {
		t.Errorf("%d bytes; first inline: %v, last: %v", len(r.Line), r.Displays[0].Inline, last.Inline)
	}
	original, err := png.DecodeConfig(bytes.NewReader(c.ReadArtifact(r.Displays[0].Artifact)))
	equal(t, fmt.Sprint(original.Width, err), "2400 <nil>")
}

func TestResources(t *testing.T) {
	c := serve(t, "--store-bytes", "2500")
	r := c.Must(`artifact("page", "<b>", mime_type="text/html"); artifact("empty", ""); artifact("first", b"1" * 1000)`)
	equal(t, c.ReadResource(r.Artifacts[0].URI).MimeType, "application/octet-stream")
	contains(t, c.Request("resources/read", args{"uri": r.Artifacts[1].URI}).Line, `"text":""`, `"cacheScope":"private"`, `"ttlMs":0`)
	contains(t, c.Request("resources/list", nil).Line, `"resources":[]`)
	code := func(uri string) int { return c.Request("resources/read", args{"uri": uri}).Error.Code }
	equal(t, code(r.Artifacts[0].URI+"\x01"), -32602)
	equal(t, code("file:///etc/hosts\x01"), -32602)

	second := c.Call(args{"code": `artifact("second", b"2" * 1000)`, "reset": true}).Artifacts[0]
	equal(t, len(c.ReadArtifact(r.Artifacts[2])), 1000)
	c.Must(`artifact("third", b"3" * 1000)`)
	equal(t, code(r.Artifacts[2].URI), -32602)

	_ = filepath.WalkDir(c.Temp, func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasPrefix(c.ReadFile(name), "222") {
			_ = os.Remove(name)
			c.WriteFile(name, strings.Repeat("x", 1000))
		}
		return nil
	})
	equal(t, code(second.URI), -32603)
}

func TestFailedStoringKeepsTheKernel(t *testing.T) {
	m := newMachine(t)
	missing := m.WriteFile("not-a-directory", "")
	m.Env = append(m.Env, "TMPDIR="+missing, "TMP="+missing, "TEMP="+missing)
	c := m.Serve("--checkpoint", "off")
	r := c.Must(`kept = 1; print("x" * 500_000)`)
	contains(t, r.Notice(), "could not be stored")
	equal(t, r.Output.Truncated && r.Output.StdoutArtifact == nil, true)
	contains(t, c.Exec(`artifact("a", "b" * 500_000)`).Expect(t, "failed", "ArtifactError").Notice(), "could not be stored")
	c.Equal("kept", "1")
}

func TestOutputLimit(t *testing.T) {
	c := serve(t)
	r := c.Exec("kept = 1\nwhile True: print('x' * 1_000_000)").Expect(t, "failed", "OutputLimitExceeded")
	equal(t, r.Output.LimitExceeded && r.Output.TotalBytes > r.Output.LimitBytes, true)
	c.Equal("kept", "1")
}

func TestProgress(t *testing.T) {
	c := serve(t)
	id := c.Send("tools/call", args{"name": "python_exec", "_meta": args{"progressToken": "p"},
		"arguments": args{"code": "print('x' * 20000, 'marker')\n" + gated, "timeout": 600}})
	for last := 0; ; {
		note := decode[struct {
			Progress int
			Message  string
		}](t, c.Next().Params)
		if note.Progress <= last || len(note.Message) > 8<<10 || !strings.HasPrefix(note.Message, "stdout: ") {
			t.Fatalf("after %d: %d, %d bytes", last, note.Progress, len(note.Message))
		}
		if last = note.Progress; strings.HasSuffix(note.Message, "marker\n") {
			break
		}
	}
	c.WriteFile("go", "")
	equal(t, c.AwaitCall(id).Output.Live, "progress")
	equal(t, c.Must("print(1)").Output.Live, "unavailable")
	equal(t, len(c.Unread()), 0)
}
