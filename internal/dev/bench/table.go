package main

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

type (
	size  int64 // bytes
	count int64
)

const megabyte size = 1e6

type quantity interface{ time.Duration | size | count }

func printHeading(title string) {
	fmt.Printf("\n### %s\n\n| measure | amkernel | compared with | ratio | target | met |\n|---|--:|---|--:|---|---|\n", title)
}

// report prints a figure that has no target.
func report[Q quantity](measure string, ours Q) { printRow(measure, format(ours), "", "", "", "") }

// compare prints a figure beside another, with no target.
func compare[Q quantity](measure string, ours Q, other string, theirs Q) {
	printBeside(measure, ours, other, theirs, digits(ratio(ours, theirs))+"×", "", "")
}

// atMost prints a figure that must not pass limit.
func atMost[Q quantity](measure string, ours, limit Q) {
	target := "at most " + format(limit)
	if limit == 0 {
		target = "none"
	}
	printRow(measure, format(ours), "", "", target, verdict(ours <= limit))
}

// atMostTimes prints a figure that must not pass factor times another.
func atMostTimes[Q quantity](measure string, ours Q, other string, theirs Q, factor float64) {
	got := ratio(ours, theirs)
	printBeside(measure, ours, other, theirs, digits(got)+"×", fmt.Sprintf("at most %g×", factor), verdict(got <= factor))
}

// faster prints a time that must be factor times shorter than a peer's. Factor 0 sets no target.
func faster(measure string, ours time.Duration, peer string, theirs time.Duration, factor float64) {
	got, target, met := ratio(theirs, ours), "", ""
	if factor > 0 {
		target, met = fmt.Sprintf("%g× faster", factor), verdict(got >= factor)
	}
	lead := digits(got) + "× faster"
	if got < 1 {
		lead = digits(1/got) + "× slower"
	}
	printBeside(measure, ours, peer, theirs, lead, target, met)
}

func printBeside[Q quantity](measure string, ours Q, other string, theirs Q, ratio, target, met string) {
	printRow(measure, format(ours), other+": "+format(theirs), ratio, target, met)
}

func printRow(measure, ours, theirs, ratio, target, met string) {
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", measure, ours, theirs, ratio, target, met)
}

func ratio[Q quantity](a, b Q) float64 { return float64(a) / float64(b) }

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

func format[Q quantity](value Q) string {
	switch value := any(value).(type) {
	case time.Duration:
		if value >= time.Second {
			return digits(value.Seconds()) + " s"
		}
		return digits(value.Seconds()*1000) + " ms"
	case size:
		if value < megabyte {
			return digits(float64(value)/1000) + " kB"
		}
		return digits(ratio(value, megabyte)) + " MB"
	}
	text := strconv.FormatInt(int64(value), 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// digits rounds to three significant digits, but never uses an exponent.
func digits(x float64) string {
	if math.Abs(x) >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}
