package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m)
}

func written(keep int, chunks ...string) (*Stream, *bytes.Buffer) {
	spilled := new(bytes.Buffer)
	stream := NewStream(keep, func() (io.Writer, error) { return spilled, nil })
	for _, chunk := range chunks {
		stream.Write([]byte(chunk))
	}
	return stream, spilled
}

func split(text string, size int) (chunks []string) {
	for ; len(text) > size; text = text[size:] {
		chunks = append(chunks, text[:size])
	}
	return append(chunks, text)
}

func TestSizeMatchesTheEncoder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + "\u2028\uFFFD<"
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(text); err != nil {
			t.Fatal(err)
		}
		if want := encoded.Len() - len("\"\"\n"); Size(text) != want {
			t.Fatalf("Size = %d, want %d", Size(text), want)
		}
	})
}

// For plain text the preview is a true head and tail, and its counts account for the rest.
func TestCutAccountsForEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.StringOfN(rapid.RuneFrom([]rune("ab \"\t\n\x00é語😀")), 1, 40, -1).Draw(t, "unit")
		text := strings.Repeat(unit, rapid.IntRange(0, 9000).Draw(t, "times")) + "end"
		keep := rapid.IntRange(100, 30000).Draw(t, "keep")
		budget := rapid.IntRange(100, keep).Draw(t, "budget")
		stream, _ := written(keep, split(text, rapid.IntRange(7, 70000).Draw(t, "chunk"))...)

		preview := stream.Preview(budget)
		if preview.Cut != (Size(text) > budget) || preview.Cut != (stream.Need() > budget) {
			t.Fatalf("Cut = %v with size %d, Need %d", preview.Cut, Size(text), stream.Need())
		}
		if !preview.Cut {
			if preview.Text != text || preview.Cut || preview.MissingBytes+preview.MissingLines != 0 {
				t.Fatalf("uncut preview differs: %+v", preview)
			}
			return
		}
		head, tail, found := strings.Cut(preview.Text, marker(preview.MissingBytes, preview.MissingLines))
		headLength := len(text) - len(tail) - int(preview.MissingBytes)
		if !found || !strings.HasSuffix(text, tail) || strings.TrimSuffix(head, "\n") != strings.TrimSuffix(text[:headLength], "\n") {
			t.Fatalf("not a head, a marker and a tail: %+v", preview)
		}
		if want := strings.Count(text[headLength:len(text)-len(tail)], "\n"); preview.MissingLines != int64(want) {
			t.Fatalf("MissingLines = %d, want %d", preview.MissingLines, want)
		}
		if size := Size(preview.Text); size > budget || size < budget/5 {
			t.Fatalf("used %d of a budget of %d", size, budget)
		}
	})
}

func TestManyLinesInFlatMemory(t *testing.T) {
	const keep, lines = 24000, 300_000
	spills := &countingWriter{}
	stream := NewStream(keep, func() (io.Writer, error) { return spills, nil })
	for i := range lines {
		stream.Write(fmt.Appendf(nil, "row %d\n", i))
	}
	if held := cap(stream.unspilled) + cap(stream.terminal.head) + cap(stream.terminal.text); held > 12*keep {
		t.Errorf("holds %d bytes", held)
	}
	if spills.calls > 100 {
		t.Errorf("small writes reached the disk in %d calls", spills.calls)
	}
	preview := stream.Preview(keep)
	if !strings.HasPrefix(preview.Text, "row 0\nrow 1\n") || !strings.HasSuffix(preview.Text, "\nrow 299999\n") {
		t.Errorf("preview lacks an end: %q", preview.Text)
	}
	if shown := int64(strings.Count(preview.Text, "row ")); shown+preview.MissingLines != lines || stream.Lines() != lines {
		t.Errorf("%d shown and %d missing of %d lines", shown, preview.MissingLines, stream.Lines())
	}
}

type countingWriter struct {
	calls int
	err   error
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.calls++
	return len(data), w.err
}

func TestSmallOutputDoesNotSpill(t *testing.T) {
	stream := NewStream(1000, func() (io.Writer, error) {
		t.Error("spilled")
		return io.Discard, nil
	})
	stream.Write([]byte("one\ntwo"))
	if stream.Preview(1000).Text != "one\ntwo" || stream.Lines() != 2 || stream.Bytes() != 7 {
		t.Errorf("got %+v, %d lines, %d bytes", stream.Preview(1000), stream.Lines(), stream.Bytes())
	}
}

func TestFailedSpillKeepsThePreview(t *testing.T) {
	full := errors.New("disk full")
	for name, openErr := range map[string]error{"open": full, "write": nil} {
		stream := NewStream(200, func() (io.Writer, error) { return &countingWriter{err: full}, openErr })
		for range 1000 {
			stream.Write([]byte("line\n"))
		}
		stream.Write([]byte("last"))
		if err := stream.Spill(); !errors.Is(err, full) {
			t.Errorf("%s: Spill = %v", name, err)
		}
		if !strings.HasSuffix(stream.Preview(200).Text, "line\nlast") || len(stream.unspilled) > 0 {
			t.Errorf("%s: preview %+v, %d bytes held", name, stream.Preview(200), len(stream.unspilled))
		}
	}
}

func TestClip(t *testing.T) {
	if text, cut := Clip("a\x1b[0m\r", 100); text != "a\x1b[0m\r" || cut {
		t.Errorf("changed a text that fits: %q", text)
	}
	long := "first" + strings.Repeat("é\"", 500) + "last"
	for budget := range 200 {
		text, cut := Clip(long, budget)
		if !cut || Size(text) > budget || !utf8.ValidString(text) {
			t.Fatalf("budget %d: %q, %v", budget, text, cut)
		}
		if budget > 60 && (!strings.HasPrefix(text, "first") || !strings.HasSuffix(text, "last")) {
			t.Fatalf("budget %d lost an end: %q", budget, text)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range terminalCases {
		f.Add(c.raw, uint16(1), uint16(100), uint16(3))
		f.Add(c.raw, uint16(6000), uint16(2000), uint16(4099))
	}
	f.Fuzz(func(t *testing.T, unit string, times, keep, chunk uint16) {
		raw := strings.Repeat(unit, min(int(times), 100_000/(len(unit)+1)+1))
		stream, spilled := written(int(keep), split(raw, int(chunk)+1)...)
		preview := stream.Preview(int(keep))
		if Size(preview.Text) > int(keep) || !utf8.ValidString(preview.Text) || strings.ContainsAny(preview.Text, "\x1b\r\b") {
			t.Errorf("bad preview %q", preview.Text)
		}
		if preview.Cut != (stream.Need() > int(keep)) || preview.Cut != (preview.MissingBytes > 0) || preview != stream.Preview(int(keep)) {
			t.Errorf("Need %d disagrees with %+v", stream.Need(), preview)
		}
		if err := stream.Spill(); err != nil || spilled.String() != raw || stream.Bytes() != int64(len(raw)) {
			t.Errorf("spilled %d of %d bytes: %v", spilled.Len(), len(raw), err)
		}
	})
}
