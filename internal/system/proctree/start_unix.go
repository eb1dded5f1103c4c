//go:build unix

package proctree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// startWait bounds a wrapper that hangs before it runs the keeper.
const startWait = 30 * time.Second

// Start runs spec as the leader of a new process group.
func Start(spec Spec) (*Tree, error) {
	if err := spec.resolve(); err != nil {
		return nil, err
	}
	var complaints, complaintsEnd *os.File // the wrapper's standard error
	if len(spec.Wrapper) > 0 {
		var err error
		if complaints, complaintsEnd, err = os.Pipe(); err != nil {
			return nil, err
		}
		defer complaints.Close()
	}
	t, err := launchKeeper(spec, complaintsEnd)
	complaintsEnd.Close()
	if err != nil {
		return nil, err
	}
	_ = t.control.SetReadDeadline(time.Now().Add(startWait))
	first, err := readMessage(t.control)
	if err == nil && first.err() == nil {
		_ = t.control.SetReadDeadline(time.Time{})
		t.family.leader = int(first.a)
		t.addBackstop()
		go t.listen()
		return t, nil
	}
	t.family.detached = true // with no leader's pid, take all that it may have started
	_ = t.takeOver()
	exit := t.reapKeeper()
	t.control.Close()
	switch {
	case err == nil:
		return nil, startError(spec.Path, first.err())
	case complaints == nil:
		return nil, startError(spec.Path, fmt.Errorf("its keeper ended with %s", exit))
	}
	_ = complaints.SetReadDeadline(time.Now().Add(closeWait))
	text, _ := io.ReadAll(io.LimitReader(complaints, 2048))
	return nil, fmt.Errorf("wrapper %s failed: %s", spec.Wrapper[0], cmp.Or(strings.TrimSpace(string(text)), exit.String()))
}

func launchKeeper(spec Spec, stderr *os.File) (*Tree, error) {
	program, argv, err := keeperCommand(spec)
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	ours, theirs, err := controlPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()

	files := append([]*os.File{nil, nil, stderr, theirs, spec.Stdin, spec.Stdout, spec.Stderr}, spec.Extra...)
	numbers := make([]uintptr, len(files))
	for i, file := range files {
		numbers[i] = cmp.Or(file, null).Fd()
	}
	unshield := shieldWrapper(spec)
	pid, err := syscall.ForkExec(program, argv, &syscall.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Files: numbers, Sys: keeperAttributes(),
	})
	unshield()
	runtime.KeepAlive(files)
	if err != nil {
		ours.Close()
		if len(spec.Wrapper) > 0 {
			return nil, startError(program, err)
		}
		return nil, startError(spec.Path, err)
	}
	return &Tree{
		ending:  ending{done: make(chan struct{})},
		control: ours,
		gone:    make(chan struct{}),
		family:  family{keeper: pid, detached: spec.KillDetached || len(spec.Wrapper) > 0},
		waiting: map[int64]chan message{},
	}, nil
}

func keeperCommand(spec Spec) (program string, argv []string, err error) {
	if len(spec.Wrapper) == 0 {
		program, err = executable()
		return program, append([]string{"amkernel"}, keeperArguments(spec)...), err
	}
	self, selfErr := os.Executable()
	program, err = locate(spec.Wrapper[0])
	return program, slices.Concat(spec.Wrapper, []string{self}, keeperArguments(spec)), errors.Join(err, selfErr)
}

// controlPair is a socket pair rather than pipes, which a child could open
// again through /proc.
func controlPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	unix.CloseOnExec(pair[0])
	unix.CloseOnExec(pair[1])
	_ = unix.SetNonblock(pair[0], true) // for deadlines, and to park no thread
	return os.NewFile(uintptr(pair[0]), "keeper"), os.NewFile(uintptr(pair[1]), "keeper"), nil
}
