package main

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// soak is what a part works with.
type soak struct {
	*rig.Site
	amkernel, python string
	random           *rand.Rand
	deadline         time.Time
	log              *os.File // the servers' standard error
}

// patience only turns a hang into a fault.
const patience = time.Minute

// run gives a part a site of its own, which is kept if the part finds a fault.
func (s *soak) run(p part, times int) (summary string, err error) {
	// A version manager's shim stops working in another home, so ask for the program behind it.
	python, err := exec.Command(s.python, "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.python, err)
	}
	if s.Site, err = rig.NewSite(""); err != nil {
		return "", err
	}
	s.Env = append(s.Env, "AMKERNEL_PYTHON="+string(python))
	if s.log, err = os.OpenFile(filepath.Join(s.Root, "stderr.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err != nil {
		return "", err
	}
	defer s.log.Close()
	if summary, err = p.run(s, times); err == nil {
		err = errors.Join(s.awaitNothingLeft(), s.checkLog())
	}
	if err != nil {
		endDescendants()
		return "", fmt.Errorf("%w\n(files and standard error are kept in %s)", err, s.Root)
	}
	return summary, s.Remove()
}

func (s *soak) checkLog() error {
	log, err := os.ReadFile(s.log.Name())
	for _, sign := range []string{"panic", "fatal error", "DATA RACE"} {
		if strings.Contains(string(log), sign) {
			return fmt.Errorf("a server logged %q", sign)
		}
	}
	return err
}

func (s *soak) overdue() bool { return time.Now().After(s.deadline) }

// rounds counts from 1 to n, but stops at the deadline. There is always a first round.
func (s *soak) rounds(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 1; i <= n; i++ {
			if !yield(i) || s.overdue() {
				return
			}
		}
	}
}

// serve starts `amkernel serve` and does the handshake.
func (s *soak) serve(flags ...string) (*rig.Client, error) {
	return s.connect(s.Command(s.amkernel, append([]string{"serve"}, flags...)...))
}

func (s *soak) connect(cmd *exec.Cmd) (*rig.Client, error) {
	cmd.Stderr = s.log
	server, err := rig.Start(cmd)
	if err != nil {
		return nil, err
	}
	return server, server.Initialize()
}

// tell runs another subcommand to its end.
func (s *soak) tell(args ...string) (string, error) {
	var output strings.Builder
	cmd := s.Command(s.amkernel, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		return "", fmt.Errorf("amkernel %s: %w: %s", strings.Join(args, " "), err, &output)
	}
	return output.String(), nil
}

// shared are the flags that attach a server to the site's one host.
var shared = []string{"--share", "soak"}

func (s *soak) stopHost() error {
	_, err := s.tell("stop", "soak", "--discard")
	return err
}

// expect makes a call whose outcome must be one of those given.
func expect(server *rig.Client, arguments rig.Object, outcomes ...string) (rig.Reply, error) {
	reply, err := server.Call(arguments)
	if err == nil && !slices.Contains(outcomes, outcome(reply)) {
		err = fmt.Errorf("want one of %q, got %.2000s", outcomes, reply.Text())
	}
	if err != nil {
		err = fmt.Errorf("%.300v: %w", arguments, err)
	}
	return reply, err
}

// outcome says how a call ended, in one word: its error's type, else its status, or "refused".
func outcome(reply rig.Reply) string {
	switch {
	case reply.IsError && strings.HasPrefix(reply.Text(), "python_exec failed internally"):
		return "internal"
	case reply.IsError:
		return "refused"
	case reply.Cell.Error.Type != "":
		return reply.Cell.Error.Type
	}
	return reply.Cell.Status
}

// eventually waits for a condition that sends no event, and returns its last complaint if it never holds.
func eventually(holds func() error) error {
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		if err := holds(); err == nil || time.Since(began) > patience {
			return err
		}
	}
}
