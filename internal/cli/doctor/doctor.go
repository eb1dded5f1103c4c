// Package doctor checks an installation from end to end, and says how to mend what is wrong. It changes no settings.
package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/alecthomas/kong"

	"amkernel/internal/cli/setup"
	"amkernel/internal/python/workspace"
)

// The values of Check.Status. Only a problem makes the report fail.
const (
	fine    = "ok"
	note    = "note"
	problem = "problem"
)

type Options struct {
	Version             string
	Cwd, Python, Config string // as for serve
	DataDir             string
	Parser              *kong.Kong // the program's command line, to check the flags in clients' entries
}

type Report struct {
	OK        bool              `json:"ok"`
	Version   string            `json:"version"`
	Workspace string            `json:"workspace,omitempty"`
	Python    *Python           `json:"python,omitempty"`
	Packages  map[string]string `json:"packages,omitempty"` // the notable ones that are installed, with their versions
	Checks    []Check           `json:"checks"`
}

type Python struct {
	Path    string `json:"path"`
	Kind    string `json:"environmentKind"`
	Reason  string `json:"reason"`
	Version string `json:"version,omitempty"`
	Overlay string `json:"overlay,omitempty"` // our environment on top of it, once there is one
}

type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"` // a command line
}

// Examine runs every check that the ones before it leave possible.
func Examine(options Options) *Report {
	r := &Report{Version: options.Version}
	dir, source, err := workspace.Explain(options.Cwd)
	if err != nil {
		r.add("workspace", problem, err.Error(), workspaceFix(err, "amkernel doctor --cwd ."))
	} else {
		r.Workspace = dir
		r.add("workspace", fine, dir+" ("+source+")", "")
		r.checkPython(options)
	}
	r.checkClients(options.Parser)
	r.OK = r.problems() == 0
	return r
}

func (r *Report) add(name, status, detail, fix string) {
	r.Checks = append(r.Checks, Check{name, status, detail, fix})
}

func (r *Report) problems() (count int) {
	for _, check := range r.Checks {
		if check.Status == problem {
			count++
		}
	}
	return count
}

func workspaceFix(err error, otherwise string) string {
	if missing, ok := errors.AsType[workspace.MissingError](err); ok {
		return setup.Quote("mkdir", "-p", missing.Dir)
	}
	return otherwise
}

// Print writes the report, and returns an error if it holds a problem.
func (r *Report) Print(out io.Writer, asJSON bool) error {
	write := r.writeText
	if asJSON {
		write = r.writeJSON
	}
	if err := write(out); err != nil || r.OK {
		return err
	}
	return fmt.Errorf("%d of %d checks found a problem", r.problems(), len(r.Checks))
}

func (r *Report) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

func (r *Report) writeText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "amkernel", r.Version)
	for _, check := range r.Checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", check.Status, check.Name, oneLine(check.Detail))
		if check.Fix != "" {
			fmt.Fprintf(table, "\t\trun: %s\n", check.Fix)
		}
	}
	return table.Flush()
}

// oneLine keeps line ends and a settings file's control codes out of the table.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
