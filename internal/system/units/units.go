// Package units parses the durations and sizes of flags and settings.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Seconds is a duration written as seconds (0.5) or with a unit (30s, 5m).
type Seconds time.Duration

const longest = 366 * 24 * time.Hour

func (s *Seconds) UnmarshalText(text []byte) error {
	value := strings.ReplaceAll(string(text), " ", "")
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		value = strconv.FormatFloat(number, 'f', -1, 64) + "s"
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration < 0 || duration > longest {
		return fmt.Errorf("%q is not a duration from 0 to a year; write seconds (0.5) or add a unit (30s, 5m)", text)
	}
	*s = Seconds(duration)
	return nil
}

func (s Seconds) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s Seconds) Duration() time.Duration { return time.Duration(s) }
func (s Seconds) String() string          { return s.Duration().String() }

// Bytes is a size written as bytes (24000) or with a unit (500MB, 2GiB).
type Bytes int64

func (b *Bytes) UnmarshalText(text []byte) error {
	value := strings.ToUpper(strings.TrimSpace(string(text)))
	digits := strings.TrimRight(value, "KMGTIB")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	size := number * multiplier(value[len(digits):])
	if err != nil || !(size >= 0 && size < 1<<60) {
		return fmt.Errorf("%q is not a size; write bytes (24000) or add a unit (500MB, 2GiB)", text)
	}
	*b = Bytes(size)
	return nil
}

func (b Bytes) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(b), 10), nil }

// multiplier is NaN for an unknown unit. A bare K, M or G is binary, as in the tools that accept those.
func multiplier(unit string) float64 {
	if unit == "" || unit == "B" {
		return 1
	}
	power := float64(strings.IndexByte("KMGT", unit[0]) + 1)
	switch suffix := unit[1:]; {
	case power > 0 && suffix == "B":
		return math.Pow(1000, power)
	case power > 0 && (suffix == "" || suffix == "I" || suffix == "IB"):
		return math.Pow(1024, power)
	}
	return math.NaN()
}

// String gives the size for a person to read, to three or four digits.
func (b Bytes) String() string {
	size, unit := float64(b), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + unit
}
