package proctree

import (
	"os"
	"os/exec"
	"syscall"
)

// First arguments that turn this binary into one of its own helpers.
const (
	keeperMarker  = "__keep-tree"
	removerMarker = "__remove-after-exit"
)

// The helpers start here rather than in main: they skip most other packages'
// start-up, run on the main thread, and work in test binaries too.
func init() {
	if len(os.Args) < 3 {
		return
	}
	switch os.Args[1] {
	case keeperMarker:
		runKeeper(os.Args[2:])
	case removerMarker:
		runRemover(os.Args[2])
	default:
		return
	}
	syscall.Exit(0) // os.Exit lingers for a second under the race detector
}

// StartDetached starts a program that outlives this process, in a session of
// its own, with the null device for standard streams. It knows extra by the
// numbers that Inherited gives.
func StartDetached(path string, args, env []string, dir string, extra ...*os.File) error {
	command, err := startAlone(func() *exec.Cmd {
		command := exec.Command(path, args...)
		command.Env, command.Dir = env, dir
		return command
	}, extra...)
	if err != nil {
		return startError(path, err)
	}
	go func() { _ = command.Wait() }()
	return nil
}
