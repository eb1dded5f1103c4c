package frame

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

type sample struct {
	Name, Body, Hex string
	Kind            Kind
	Head            json.RawMessage
}

func sharedSamples(t testing.TB) (samples []sample) {
	text, err := os.ReadFile("../../../testdata/frames.json")
	if err = errors.Join(err, json.Unmarshal(text, &samples)); err != nil || len(samples) == 0 {
		t.Fatal("no samples:", err)
	}
	return samples
}

func TestWritesTheSamplesThatPythonReads(t *testing.T) {
	for _, s := range sharedSamples(t) {
		var wire bytes.Buffer
		if err := Write(&wire, s.Kind, s.Head, []byte(s.Body)); err != nil || hex.EncodeToString(wire.Bytes()) != s.Hex {
			t.Errorf("%s: wrote %x (%v), want %s", s.Name, wire.Bytes(), err, s.Hex)
		}
	}
}

func TestFramesSurviveShortReadsAndUnreadBodies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bodies := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "bodies")
		var wire bytes.Buffer
		for i, body := range bodies {
			if err := Stream(&wire, Request, i, bytes.NewReader(body), int64(len(body))); err != nil {
				t.Fatal(err)
			}
		}
		r := NewReader(iotest.OneByteReader(&wire))
		for i, body := range bodies {
			f, err := r.Next()
			var head int
			if err != nil || f.Decode(&head) != nil || head != i || f.Size != int64(len(body)) {
				t.Fatalf("frame %d: %+v, %v", i, f, err)
			}
			got := make([]byte, rapid.IntRange(0, len(body)).Draw(t, "read"))
			if _, err := io.ReadFull(f.Body, got); err != nil || !bytes.HasPrefix(body, got) {
				t.Fatalf("frame %d: body %q, %v", i, got, err)
			}
		}
		if _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("at the end: %v", err)
		}
	})
}

func TestRefusals(t *testing.T) {
	for wire, want := range map[string]error{
		"hello, world": ErrMalformed,
		"AK\x02\x10\x00\x00\x00\x00\x00\x00\x00\x00":     ErrVersion,
		"AK\x01\x10\x00\x80\x00\x01\x00\x00\x00\x00":     ErrMalformed,
		"AK\x01\x10\x00\x00\x00\x00\x10\x00\x00\x01":     ErrMalformed,
		"AK\x01\x10\x00\x00\x00\x01\x00\x00\x00\x00\xff": ErrMalformed,
		"AK\x01\x10\x00\x00\x00\x02\x00\x00\x00\x00":     io.ErrUnexpectedEOF,
	} {
		if _, err := NewReader(bytes.NewBufferString(wire)).Next(); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", wire, err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, s := range sharedSamples(f) {
		wire, _ := hex.DecodeString(s.Hex)
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		r, consumed := NewReader(bytes.NewReader(wire)), 0
		for frame, err := r.Next(); err == nil; frame, err = r.Next() {
			body, err := io.ReadAll(frame.Body)
			consumed += prefixSize + len(frame.Head) + len(body)
			if consumed > len(wire) || (err == nil) != (int64(len(body)) == frame.Size) {
				t.Fatalf("read %d of %d bytes; body %d of %d, %v", consumed, len(wire), len(body), frame.Size, err)
			}
		}
	})
}
