package record

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"amkernel/internal/output/artifact"
)

// play takes words: text for stdout, !text for stderr, #N for a display, #N=id and #N~id to name and to update one,
// @name for an artifact, clear, wait (clear at the next output), and take (a reply while the cell runs).
func play(t *testing.T, script string) *Record {
	dir := t.TempDir()
	r := NewRecorder(artifact.NewStore(func() (string, error) { return dir, nil }, 1<<20), 200)
	r.Open()
	add := func(in Incoming, part Part, body string) {
		part.Size = int64(len(body))
		in.Parts = []Part{part}
		if _, err := r.Add(in, strings.NewReader(body)); err != nil {
			t.Fatal(err)
		}
	}
	for word := range strings.FieldsSeq(script) {
		switch rest := word[1:]; {
		case word == "clear" || word == "wait":
			r.Clear(word == "wait")
		case word == "take":
			r.Take().Release()
		case word[0] == '#':
			value, id, _ := strings.Cut(strings.Replace(rest, "~", "=", 1), "=")
			add(Incoming{ID: id, Update: strings.Contains(rest, "~")}, Part{As: AsJSON}, value)
		case word[0] == '@':
			add(Incoming{Artifact: true}, Part{As: AsArtifact, Name: rest, MimeType: "text/plain"}, rest)
		case word[0] == '!':
			r.Write(1, []byte(rest))
		default:
			r.Write(0, []byte(strings.ReplaceAll(word, "<", "\r")))
		}
	}
	var record Record
	r.Close(&record)
	t.Cleanup(record.Unread.Release)
	return &record
}

func spell(events []Event) string {
	var words []string
	for _, e := range events {
		switch e.Kind {
		case Stdout:
			words = append(words, e.Text)
		case Stderr:
			words = append(words, "!"+e.Text)
		case Displayed:
			words = append(words, "#"+string(e.Display.Forms[0].Data))
		case Omitted:
			words = append(words, fmt.Sprintf("(%d)", e.Count))
		}
	}
	return strings.Join(words, " ")
}

func displays(from, to int) string {
	var words []string
	for n := from; n <= to; n++ {
		words = append(words, fmt.Sprint("#", n))
	}
	return strings.Join(words, " ")
}

func TestEventsAreInOrderAndBounded(t *testing.T) {
	for _, c := range []struct{ script, events, unread string }{
		{"a #1 !e b #2 c", "a #1 b !e #2 c", "a #1 b !e #2 c"},
		{"é\xff #1 b", "é\uFFFD #1 b", ""},
		{"10% <99% #1 b", "99% #1 b", ""},
		{"a #1 take b #2", "a #1 b #2", "b #2"},
		{"a #1 @file take !e clear b", "#file b", "b"},
		{"a wait #1 wait #2 b wait", "#2 b", "#2 b"},
		{"#1=x a #2~x", "#2 a", "#2 a"},
		{"#1=x a take b #2~x #3~x", "#3 a b", "b"},
		{"a #2~earlier #3~earlier", "a #3", "a #3"},
		{displays(1, 200), displays(1, 16) + " (72) " + displays(89, 200), ""},
		{strings.ReplaceAll(displays(1, 600), " ", " take "), displays(1, 16) + " (88) " + displays(105, 600), "#600"},
	} {
		r := play(t, c.script)
		if events, unread := spell(r.Events), spell(r.Unread.Events()); events != c.events || c.unread != "" && unread != c.unread {
			t.Errorf("%.50q gave %q, with %q unread; want %q and %q", c.script, events, unread, c.events, c.unread)
		}
	}
}

func TestDisplaysKeepTheirPlacesInCutText(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	got := spell(play(t, "a #1 "+long+" #2 "+long+" #3 z").Events)
	if !strings.HasPrefix(got, "a #1 xxx") || !strings.Contains(got, "omitted ...]\n #2 xxx") || !strings.HasSuffix(got, "xxx #3 z") {
		t.Errorf("got %q", got)
	}
}

func TestAPackedRecordLosesOnlyItsArtifacts(t *testing.T) {
	data, err := json.Marshal(Pack(play(t, "a #1 @file !e")))
	var packed Packed
	if err != nil || json.Unmarshal(data, &packed) != nil {
		t.Fatalf("%v: %s", err, data)
	}
	r := packed.Unpack(artifact.NewStore(nil, 1), 200)
	if got := spell(r.Unread.Events()); got != "a #1 !e" || !strings.Contains(r.Notices[0], "1 artifacts") {
		t.Errorf("got %q and %q", got, r.Notices)
	}
}
