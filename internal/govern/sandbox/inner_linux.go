package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// First arguments that turn this binary into one of the sandbox's helpers.
const (
	innerMarker   = "__confine"
	janitorMarker = "__tidy-after-exit"
)

// The helpers start here rather than in main, to skip other packages' start-up
// and to run on the main thread, whose restrictions exec carries over.
func init() {
	if len(os.Args) < 3 {
		return
	}
	switch os.Args[1] {
	case janitorMarker:
		runJanitor(os.Args[2])
	case innerMarker:
		if err := runInner(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// inner is the step between bubblewrap and the keeper.
type inner struct {
	guards  []guard
	sockets []string // where the host's sockets may be connected to
	gate    string
}

// command is a prefix: what follows it is run, if anything does. Each item is KIND:INODE:PATH.
func (in inner) command(self string) []string {
	command := []string{self, innerMarker}
	for _, g := range in.guards {
		kind := "guard"
		if g.Hidden {
			kind = "hidden"
		}
		command = append(command, fmt.Sprintf("%s:%d:%s", kind, g.Inode, g.Path))
	}
	for _, path := range in.sockets {
		command = append(command, "sockets:0:"+path)
	}
	if in.gate != "" {
		command = append(command, "gate:0:"+in.gate)
	}
	return append(command, "--")
}

func parseInner(args []string) (in inner, next []string) {
	end := slices.Index(args, "--")
	for _, item := range args[:max(end, 0)] {
		kind, rest, _ := strings.Cut(item, ":")
		number, path, _ := strings.Cut(rest, ":")
		switch inode, _ := strconv.ParseUint(number, 10, 64); kind {
		case "sockets":
			in.sockets = append(in.sockets, path)
		case "gate":
			in.gate = path
		default:
			in.guards = append(in.guards, guard{path, inode, kind == "hidden"})
		}
	}
	return in, args[end+1:]
}

func runInner(args []string) error {
	in, next := parseInner(args)
	if err := checkMounted(in.guards); err != nil {
		return err
	}
	if in.gate != "" {
		if err := handOutListener(in.gate); err != nil {
			return fmt.Errorf("opening the way to the allowed hosts: %w", err)
		}
	}
	if err := restrictSockets(in.sockets); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	if err := filterSystemCalls(); err != nil {
		return fmt.Errorf("applying the seccomp filter: %w", err)
	}
	if len(next) == 0 {
		return nil
	}
	return syscall.Exec(next[0], next, os.Environ())
}
