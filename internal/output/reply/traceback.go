package reply

import (
	"fmt"
	"slices"

	"amkernel/internal/output/capture"
	"amkernel/internal/output/record"
)

func lineSizes(lines []string) []int {
	sizes := make([]int, len(lines))
	for i, line := range lines {
		sizes[i] = capture.Size(line) + len(`"",`)
	}
	return sizes
}

func fitError(e *record.Error, budget int) *record.Error {
	if e == nil {
		return nil
	}
	shares := share(budget, []int{capture.Size(e.Message), sum(lineSizes(e.Traceback))})
	fitted := &record.Error{Traceback: FitStack(e.Traceback, shares[1])}
	fitted.Type, _ = capture.Clip(e.Type, 200)
	fitted.Message, _ = capture.Clip(e.Message, shares[0])
	return fitted
}

// FitStack keeps the outermost and innermost entries of a traceback, where the cell's line and the cause are.
func FitStack(entries []string, budget int) []string {
	if sum(lineSizes(entries)) <= budget {
		return list(entries)
	}
	const leastUseful = 300
	if room := max(budget/leastUseful, 3); len(entries) > room {
		head, tail := room/3, room-room/3-1
		gap := fmt.Sprintf("  … %d entries left out …", len(entries)-head-tail)
		entries = slices.Concat(entries[:head], []string{gap}, entries[len(entries)-tail:])
	}
	fitted := []string{}
	for i, room := range share(budget, lineSizes(entries)) {
		if text, _ := capture.Clip(entries[i], max(room-len(`"",`), 0)); text != "" {
			fitted = append(fitted, text)
		}
	}
	return fitted
}
