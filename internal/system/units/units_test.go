package units

import (
	"testing"
	"time"
)

const refused = -1

func TestSeconds(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0.5": 500 * time.Millisecond, "30s": 30 * time.Second, "5 m": 5 * time.Minute, "0": 0, "1e2": 100 * time.Second,
		"": refused, "-1": refused, "NaN": refused, "1e30": refused, "0,5": refused, "soon": refused,
	} {
		got := Seconds(refused)
		if err := got.UnmarshalText([]byte(text)); got.Duration() != want || (err != nil) != (want == refused) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestBytes(t *testing.T) {
	for text, want := range map[string]Bytes{
		"24000": 24000, "2GiB": 2 << 30, "1.5 kb": 1500, "512M": 512 << 20, "7B": 7,
		"": refused, "-1": refused, "GiB": refused, "1IB": refused, "24,000": refused, "9e30": refused, "inf": refused,
	} {
		got := Bytes(refused)
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == refused) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	if got := Bytes(1536 << 10).String(); got != "1.5 MiB" {
		t.Errorf("got %q", got)
	}
}

func FuzzUnits(f *testing.F) {
	f.Add("1.5GiB")
	f.Add("5m")
	f.Fuzz(func(t *testing.T, text string) {
		var size Bytes
		var span Seconds
		_, _ = size.UnmarshalText([]byte(text)), span.UnmarshalText([]byte(text))
		if size < 0 || span < 0 || span.Duration() > longest {
			t.Fatalf("%q gave %d bytes, %v", text, size, span)
		}
	})
}
