package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// ShowJSON copies the selected lines as they are.
func ShowJSON(w io.Writer, log io.Reader, filter Filter) error {
	out := bufio.NewWriter(w)
	err := Each(log, filter, func(_ Record, line []byte) { fmt.Fprintf(out, "%s\n", line) })
	return errors.Join(err, out.Flush())
}

// Show prints a line for each selected record, unless onlyDenials is set, and then counts the denials of each agent.
func Show(w io.Writer, log io.Reader, filter Filter, onlyDenials bool) error {
	out := bufio.NewWriter(w)
	denials := map[string]int{}
	err := Each(log, filter, func(r Record, _ []byte) {
		if r.Status == Denied {
			denials[r.Agent]++
		}
		if !onlyDenials {
			fmt.Fprintf(out, "%5d  %s  %-10s %s\n", r.Seq, r.Time.Local().Format(time.RFC3339), word(string(r.Kind)), r.details())
		}
	})
	if len(denials) == 0 {
		fmt.Fprintln(out, "denials: none")
	}
	for _, agent := range slices.Sorted(maps.Keys(denials)) {
		fmt.Fprintf(out, "denials: %s %d\n", word(agent), denials[agent])
	}
	return errors.Join(err, out.Flush())
}

func (r Record) details() string {
	var parts []string
	add := func(name, value string) {
		if value != "" && (name != "cell" || value != "0") {
			parts = append(parts, name+"="+word(value))
		}
	}
	add("agent", r.Agent)
	add("kernel", r.Kernel)
	add("cell", strconv.Itoa(r.Execution))
	add("status", r.Status)
	add("title", r.Title)
	add("rule", r.Rule)
	add(word(r.Operation), r.Target)
	add("approval", r.Approval)
	add("reason", r.Reason)
	add("code", r.Code)
	return strings.Join(parts, " ")
}

// word quotes text that could pass for further fields or lines, or steer a terminal: agents write some of it.
func word(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` "=`, r) }) {
		return strconv.Quote(text)
	}
	return text
}
