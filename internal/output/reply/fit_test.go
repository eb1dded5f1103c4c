package reply

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"amkernel/internal/output/artifact"
	"amkernel/internal/output/capture"
	"amkernel/internal/output/record"
)

func drawText(t *rapid.T, label string) string {
	piece := rapid.SampledFrom([]string{"a", "é\n", `"\`, "\x01", "line of text\n"}).Draw(t, label)
	return strings.Repeat(piece, rapid.SampledFrom([]int{0, 1, 50, 900, 30000}).Draw(t, label+" count"))
}

func TestAResultFitsItsBudgetAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	store := artifact.NewStore(func() (string, error) { return dir, nil }, 1<<30)
	read := func(t *rapid.T, ref *artifact.Ref) []byte {
		content, _, err := store.Open(ref.URI)
		if err != nil {
			t.Fatal(err)
		}
		defer content.Close()
		whole, _ := io.ReadAll(content)
		return whole
	}
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(256, 24000).Draw(t, "budget")
		o := &record.Record{Value: &record.Value{TypeName: "str", JSON: encode(drawText(t, "value"))}}
		o.Error = &record.Error{Message: drawText(t, "message"), Traceback: strings.Split(drawText(t, "traceback"), "\n")}
		recorder, stdout := record.NewRecorder(store, budget), drawText(t, "stdout")
		recorder.Write(1, []byte(drawText(t, "background")))
		recorder.Open()
		recorder.Write(0, []byte(stdout))
		var values [][]byte
		for range rapid.IntRange(0, 5).Draw(t, "displays") {
			value := encode(drawText(t, "display"))
			values = append(values, value)
			if _, err := recorder.Add(record.Incoming{Parts: []record.Part{{As: record.AsJSON, Size: int64(len(value))}}}, bytes.NewReader(value)); err != nil {
				t.Fatal(err)
			}
		}
		recorder.Close(o)
		defer o.Unread.Release()

		r := Reply{Record: o}.Result(budget)

		const wrapper = len(`{"kind":"repr","typeName":"str","value":"","truncated":false}`)
		used := capture.Size(r.Stdout) + len(r.Result) - wrapper + capture.Size(r.Error.Message) + sum(lineSizes(r.Error.Traceback))
		if r.Background != nil {
			used += capture.Size(r.Background.Stderr)
		}
		for _, d := range r.Displays {
			used += displaySize(d)
		}
		if used > budget || !json.Valid(r.JSON()) {
			t.Fatalf("used %d of %d bytes", used, budget)
		}
		if ref := r.Output.StdoutArtifact; r.Output.Truncated != (ref != nil) || ref != nil && string(read(t, ref)) != stdout {
			t.Fatal("a cut stream was not stored whole")
		}
		displays := r.Displays
		if r.Index != nil {
			var rest index
			_ = json.Unmarshal(read(t, r.Index), &rest)
			displays = append(displays, rest.Displays...)
		}
		for i, want := range values {
			got := displays[i].Value
			if displays[i].Artifact != nil {
				got = read(t, displays[i].Artifact)
			}
			if !bytes.Equal(got, want) {
				t.Fatalf("display %d changed", i+1)
			}
		}
	})
}
