// Package proctree starts, signals and ends a tree of processes, and makes
// sure that the tree does not outlive this process, even after a SIGKILL.
//
// On Unix a keeper stands between this process and the tree. On Windows a job
// object does that work. A process is signalled only while its identity is
// proven.
package proctree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// closeWait bounds Close, so that clean-up on a signal stays under 400 ms.
const closeWait = 250 * time.Millisecond

// Spec describes the leader of a tree.
type Spec struct {
	Path string   // a bare name is looked up in this process's PATH
	Args []string // without argv[0]
	Dir  string
	Env  []string // nil inherits; the last of duplicate names wins

	// Nil is the null device. The caller closes its copies after Start.
	Stdin, Stdout, Stderr *os.File
	Extra                 []*os.File // see Inherited

	// KillDetached makes descendants that left the group part of the tree.
	KillDetached bool

	// Wrapper is a command prefix that the keeper runs under. It must pass on
	// descriptors, and leave os.Executable() and /proc readable. The leader
	// inherits the environment and directory that the wrapper leaves.
	Wrapper []string

	// MaxMemory, if positive, is the resident size at which the tree is killed.
	MaxMemory int64
}

// Signal is a request to the leader alone.
type Signal int

const (
	Interrupt   Signal = iota // SIGINT
	Where                     // SIGURG
	WhereNative               // SIGWINCH
)

// Usage is what the live processes of a tree hold, without adopted copies.
type Usage struct {
	Processes int
	Bytes     int64 // resident; shared pages count once where the system tells
}

// Exit is how a process ended.
type Exit struct {
	Code       int    // -1 after a signal
	Signal     string // such as "SIGSEGV"
	OverMemory bool   // it was killed for passing Spec.MaxMemory
}

func (e Exit) String() string {
	if e.Signal != "" {
		return fmt.Sprintf("signal %s (%s)", e.Signal, describeSignal(e.Signal))
	}
	return describeCode(e.Code)
}

// ending publishes an Exit once.
type ending struct {
	done chan struct{}
	exit Exit // written before done is closed
}

// Done is closed when the process has exited. The rest of a leader's group
// lives on until Kill or Close.
func (e *ending) Done() <-chan struct{} { return e.done }

// Exit is the zero value until Done is closed.
func (e *ending) Exit() Exit {
	if !e.ended() {
		return Exit{}
	}
	return e.exit
}

func (e *ending) ended() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// end must not be called concurrently with itself.
func (e *ending) end(exit Exit) {
	if !e.ended() {
		e.exit = exit
		close(e.done)
	}
}

// resolve fills in what a Spec leaves to defaults, and checks what the system
// would report without naming it.
func (s *Spec) resolve() (err error) {
	if s.Dir != "" {
		if info, err := os.Stat(s.Dir); err != nil {
			return fmt.Errorf("working directory %s: %w", s.Dir, errors.Unwrap(err))
		} else if !info.IsDir() {
			return fmt.Errorf("working directory %s is not a directory", s.Dir)
		}
	}
	s.Env = (&exec.Cmd{Env: s.Env, Dir: s.Dir}).Environ()
	s.Path, err = locate(s.Path)
	return err
}

func locate(program string) (string, error) {
	if filepath.Base(program) != program {
		return program, nil
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", startError(program, errors.Unwrap(err))
	}
	return path, nil
}

func startError(program string, cause error) error {
	return fmt.Errorf("cannot start %s: %w", program, cause)
}
