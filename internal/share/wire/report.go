package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"amkernel/internal/run/scheduler"
	"amkernel/internal/system/units"
)

// The states of a share.
const (
	Running = "running"
	Saved   = "saved"
	Died    = "died"
	Unknown = "unknown"
)

// Status describes one share.
type Status struct {
	Name      string                   `json:"name"`
	State     string                   `json:"state"`
	Error     string                   `json:"error,omitempty"`
	Pid       int                      `json:"pid,omitempty"`
	Version   string                   `json:"version,omitempty"`
	Since     time.Time                `json:"since,omitzero"`
	Workspace string                   `json:"workspace"`
	Python    string                   `json:"python"`
	Agents    []string                 `json:"agents"`
	Kernels   []scheduler.KernelStatus `json:"kernels"`

	PendingMessages map[string]int `json:"pendingMessages,omitempty"` // by agent, attached or not
}

// String is the share's paragraph in `amkernel status`. What an agent chose is quoted, so it cannot drive the terminal.
func (s Status) String() string {
	var text strings.Builder
	since := s.Since.Local().Format(time.DateTime)
	switch s.State {
	case Running:
		fmt.Fprintf(&text, "share %s: running since %s (pid %d)", s.Name, since, s.Pid)
	case Saved:
		fmt.Fprintf(&text, "share %s: stopped and saved at %s", s.Name, since)
	case Died:
		return fmt.Sprintf("share %s: its host died, and its state is lost", s.Name)
	default:
		return fmt.Sprintf("share %s: %s", s.Name, s.Error)
	}
	fmt.Fprintf(&text, "\n  workspace: %s\n  python: %s", plain(s.Workspace), plain(s.Python))
	if s.State == Running {
		fmt.Fprintf(&text, "\n  agents: %s", listed(s.Agents))
	}
	for _, k := range s.Kernels {
		fmt.Fprintf(&text, "\n  kernel %s: %s", k.Name, k.State)
		if k.Bytes > 0 {
			fmt.Fprintf(&text, ", %s, execution %d", units.Bytes(k.Bytes), k.Executions)
		}
		if cell := k.Running; cell != nil {
			fmt.Fprintf(&text, ", running %q by %s for %.0f s", cmp.Or(cell.Title, "untitled"), cell.Agent, cell.Seconds)
		}
		if k.Undelivered > 0 {
			fmt.Fprintf(&text, ", %d undelivered", k.Undelivered)
		}
		if k.Queued > 0 {
			fmt.Fprintf(&text, ", %d queued", k.Queued)
		}
	}
	return text.String()
}

// Stopped says what a host saved before it ended.
type Stopped struct {
	Kernels []SavedKernel `json:"kernels"`
	// Mail says that undelivered results or messages were saved.
	Mail bool `json:"mail,omitempty"`
	// What was not saved, each with the reason.
	LostVariables []string `json:"lostVariables,omitempty"`
	Lost          []string `json:"lost,omitempty"`

	// The caller fills these in.
	Name               string `json:"-"`
	Discarded, Already bool   `json:"-"`
}

// A SavedKernel is one that the next host resumes.
type SavedKernel struct {
	Name      string `json:"name"`
	Variables int    `json:"variables"` // 0 for a kernel that was already in a file
	// Older completes "the variables as they were", for a dead kernel that saved its checkpoint.
	Older string `json:"older,omitempty"`
}

// String is what `amkernel stop` prints.
func (s Stopped) String() string {
	switch {
	case s.Discarded:
		return fmt.Sprintf("Stopped %s and discarded its state.", s.Name)
	case s.Already:
		return fmt.Sprintf("%s is already stopped, with its state saved.", s.Name)
	}
	lines := []string{fmt.Sprintf("Stopped %s.", s.Name)}
	for _, k := range s.Kernels {
		line := "Saved kernel " + k.Name
		if k.Variables > 0 {
			line += fmt.Sprintf(" (variables: %d)", k.Variables)
		}
		if k.Older != "" {
			line += " as it was " + plain(k.Older) + ", since it has died"
		}
		lines = append(lines, line+".")
	}
	for _, lost := range slices.Concat(s.LostVariables, s.Lost) {
		lines = append(lines, "Not saved: "+plain(lost))
	}
	if len(s.Kernels) > 0 {
		lines = append(lines, fmt.Sprintf("The next --share %s resumes from here.", s.Name))
	}
	return strings.Join(lines, "\n")
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return plain(strings.Join(names, ", "))
}

// plain quotes text only if it holds something that a terminal would not simply print.
func plain(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
