package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	latestRecords = 100
	// latestScanBytes bounds the search for an agent that has been silent for long.
	latestScanBytes = 64 << 20
)

// Filter selects records. A zero field selects all.
type Filter struct {
	Agent        string
	Kinds        []string // a Kind, or "cell" for both kinds of cell record
	Since, Until time.Time
}

func (f Filter) selects(r Record) bool {
	family, _, _ := strings.Cut(string(r.Kind), "_")
	return (f.Agent == "" || r.Agent == f.Agent) &&
		(len(f.Kinds) == 0 || slices.Contains(f.Kinds, string(r.Kind)) || slices.Contains(f.Kinds, family)) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until))
}

// Each visits the selected records in order, unverified. It goes on past damaged lines and then names the first.
func Each(log io.Reader, filter Filter, visit func(record Record, line []byte)) error {
	var damage error
	lines := newForwardReader(log)
	for number := 1; lines.Scan(); number++ {
		record, err := parse(lines.Bytes())
		if err == nil && filter.selects(record) {
			visit(record, lines.Bytes())
		}
		if err != nil && damage == nil {
			damage = fmt.Errorf("line %d was left out: %w", number, err)
		}
	}
	return errors.Join(damage, lines.Err())
}

// Latest returns an agent's last records, oldest first, without their code.
func (l *Log) Latest(agent string) ([]Record, error) {
	records := []Record{}
	file, err := os.Open(l.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return records, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines, err := newBackwardReader(file)
	if err != nil {
		return nil, err
	}
	for floor := lines.offset - latestScanBytes; !lines.done && lines.offset >= floor && len(records) < latestRecords; {
		line, err := lines.previous()
		if err != nil {
			return nil, err
		}
		if record, err := parse(line); err == nil && record.Agent == agent {
			record.Code = ""
			records = append(records, record)
		}
	}
	slices.Reverse(records)
	return records, nil
}

// ParseTime takes a date or a time, local unless it names a zone, or a span before now such as 90m or 7d.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return moment, nil
		}
	}
	span, scale := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		span, scale = days+"h", 24
	} else if strings.Trim(text, "0123456789.") == "" {
		span += "s"
	}
	const century = 100 * 365 * 24 * time.Hour
	if ago, err := time.ParseDuration(span); err == nil && ago >= 0 && ago < century/scale {
		return now.Add(-ago * scale), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write 2026-03-01, 2026-03-01T14:30, or how long ago, such as 90m or 7d", text)
}
