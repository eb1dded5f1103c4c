package audit

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func add(t *testing.T, log *Log, records ...Record) {
	t.Helper()
	for _, record := range records {
		if err := log.Append(record); err != nil {
			t.Error(err)
		}
	}
}

func rewrite(t *testing.T, log *Log, text []byte) {
	t.Helper()
	if err := os.WriteFile(log.Path(), text, 0o600); err != nil {
		t.Fatal(err)
	}
}

func verify(log *Log) (Summary, error) {
	return Verify(bytes.NewReader(must(os.ReadFile(log.Path()))), must(log.PublicKey()), "")
}

func sample() ([]byte, ed25519.PublicKey) {
	return must(os.ReadFile("../../../testdata/formats/audit-1.jsonl")), must(LoadPublicKey("../../../testdata/formats/audit-1.pub"))
}

func TestVerifyNamesTheFirstFault(t *testing.T) {
	text, key := sample()
	whole, err := Verify(bytes.NewReader(text), key, "")
	if err != nil || whole.Records != 4 {
		t.Fatal(whole, err)
	}
	l := strings.SplitAfter(string(text), "\n")
	for _, c := range []struct{ log, want string }{
		{l[0] + strings.Replace(l[1], "ann", "bob", 1) + l[2] + l[3], "record 2 is changed"},
		{l[0] + "\n" + l[1], "record 2 is changed"},
		{l[0] + l[2] + l[3], "record 2 is missing"},
		{l[1] + l[2] + l[3], "record 1 is missing"},
		{l[0] + l[2] + l[1] + l[3], "record 2 is reordered"},
		{l[0] + l[1] + l[1] + l[2], "record 2 is reordered"},
		{l[0] + l[1] + l[2], "record 4 is missing"},
		{l[0] + l[1] + l[2] + l[3][:50], "record 4 is missing"},
		{"", "record 1 is missing"},
	} {
		if _, err := Verify(strings.NewReader(c.log), key, whole.Head); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	other, _, _ := ed25519.GenerateKey(nil)
	if _, err := Verify(bytes.NewReader(text), other, ""); err == nil || !strings.Contains(err.Error(), "not signed with this key") {
		t.Errorf("with another key: %v", err)
	}
}

func TestEveryByteOfARecordIsCovered(t *testing.T) {
	text, key := sample()
	line := text[:bytes.IndexByte(text, '\n')+1]
	for i := range len(line) - 1 {
		changed := slices.Clone(line)
		changed[i] ^= 0x20
		if _, err := Verify(bytes.NewReader(changed), key, ""); err == nil {
			t.Errorf("byte %d changed unnoticed", i)
		}
	}
}

func TestRecordFromAnotherLogIsNoticed(t *testing.T) {
	log := New(t.TempDir())
	add(t, log, Record{Kind: CellStart, Title: "old"})
	old := must(os.ReadFile(log.Path()))
	rewrite(t, log, nil)
	add(t, log, Record{Kind: CellStart, Title: "new"}, Record{Kind: CellEnd})
	_, second, _ := bytes.Cut(must(os.ReadFile(log.Path())), []byte("\n"))
	rewrite(t, log, append(old, second...))
	if _, err := verify(log); err == nil || !strings.Contains(err.Error(), "different logs") {
		t.Errorf("got %v", err)
	}
}

func TestTornLineIsSurvived(t *testing.T) {
	dir := t.TempDir()
	log := New(dir)
	add(t, log, Record{Kind: CellStart}, Record{Kind: CellEnd, Code: strings.Repeat("long ", 5000)})
	text := must(os.ReadFile(log.Path()))
	first := bytes.IndexByte(text, '\n') + 1
	for cut, want := range map[int]int64{9: 2, first - 1: 2, first: 2, first + 1: 3, len(text) - 2: 3, len(text) - 1: 3} {
		rewrite(t, log, text[:cut])
		if _, err := verify(log); err != nil {
			t.Errorf("cut at %d: %v", cut, err)
		}
		add(t, New(dir), Record{Kind: CellStart})
		if summary, err := verify(log); err != nil || summary.Records != want || summary.Torn {
			t.Errorf("cut at %d: %+v, %v; want %d records", cut, summary, err, want)
		}
	}
}

func TestLogIsNotContinuedWithAnotherKey(t *testing.T) {
	dir := t.TempDir()
	add(t, New(dir), Record{Kind: CellStart})
	if err := os.Remove(New(dir).keyPath()); err != nil {
		t.Fatal(err)
	}
	if err := New(dir).Append(Record{Kind: CellEnd}); err == nil || !strings.Contains(err.Error(), "move the file away") {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentWritersMakeOneChain(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for _, agent := range []string{"ann", "bob", "cy"} {
		writers.Go(func() { add(t, New(dir), slices.Repeat([]Record{{Kind: CellStart, Agent: agent, Code: "1"}}, 110)...) })
	}
	writers.Wait()
	if summary, err := verify(New(dir)); err != nil || summary.Records != 330 {
		t.Errorf("got %+v, %v", summary, err)
	}
	latest := must(New(dir).Latest("bob"))
	if len(latest) != latestRecords || latest[0].Seq >= latest[1].Seq || slices.ContainsFunc(latest, func(r Record) bool { return r.Agent != "bob" || r.Code != "" }) {
		t.Errorf("got %v", latest)
	}
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 8, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"2026-03-01": "03-01 00:00", "2026-03-01 14:30": "03-01 14:30", "2026-03-01T14:30:00Z": "03-01 15:30",
		"90m": "03-08 10:30", "7d": "03-01 12:00", "60": "03-08 11:59", "01/03/2026": "", "-1h": "",
	} {
		got, err := ParseTime(text, now)
		if (err != nil) != (want == "") || err == nil && got.In(now.Location()).Format("01-02 15:04") != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzVerify(f *testing.F) {
	text, key := sample()
	f.Add(text)
	f.Add(text[:700])
	f.Fuzz(func(t *testing.T, log []byte) {
		summary, err := Verify(bytes.NewReader(log), key, "")
		if _, fault := errors.AsType[*Fault](err); err != nil && !fault {
			t.Fatal(err)
		}
		for _, line := range bytes.Split(log, []byte("\n"))[:summary.Records] {
			if !bytes.Contains(text, bytes.TrimSuffix(line, []byte("\r"))) {
				t.Fatalf("a forged record verified: %s", line)
			}
		}
	})
}
