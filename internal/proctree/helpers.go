package proctree

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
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

// RemoveAfterExit has dir removed when this process ends, however it ends,
// unless cancel is called first.
func RemoveAfterExit(dir string) (cancel func(), err error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	watched, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	remover, err := startAlone(func() *exec.Cmd {
		return &exec.Cmd{Path: self, Args: []string{"amkernel", removerMarker, dir}, Stdin: watched}
	})
	if err != nil {
		held.Close()
		return nil, err
	}
	// The goroutine keeps held from the garbage collector, which would close it.
	gone := make(chan struct{})
	cancelled := make(chan struct{})
	go func() {
		<-cancelled
		_ = remover.Process.Kill()
		_ = remover.Wait()
		held.Close()
		close(gone)
	}()
	return sync.OnceFunc(func() { close(cancelled); <-gone }), nil
}

func runRemover(dir string) {
	shieldHelper()
	_, _ = io.Copy(io.Discard, os.Stdin)
	// The tree is being killed meanwhile, and may still write or hold files.
	for attempt := range 15 {
		if err := os.RemoveAll(dir); err == nil && attempt > 1 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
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
