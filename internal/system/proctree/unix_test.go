//go:build unix

package proctree_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/system/proctree"
)

func TestSignalsReachOnlyTheLeader(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{}, `
child = spawn()
wanted = {signal.SIGINT, signal.SIGURG, signal.SIGWINCH}
print(sum(signal.getsignal(s) == signal.SIG_IGN for s in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGTSTP)), os.getpgrp() == os.getpid())
for s in wanted: signal.signal(s, lambda *_: None)
signal.pthread_sigmask(signal.SIG_BLOCK, wanted); print("ready")
for _ in wanted: print(signal.Signals(signal.sigwait(wanted)).name)
print(child.poll())
import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.kill(os.getpid(), signal.SIGSEGV)`)
	r.expect("0 True")
	r.expect("ready")
	for signal, name := range []string{proctree.Interrupt: "SIGINT", proctree.Where: "SIGURG", proctree.WhereNative: "SIGWINCH"} {
		check(t, r.Signal(proctree.Signal(signal)))
		r.expect(name)
	}
	r.expect("None")
	if exit := await(t, r); exit.String() != "signal SIGSEGV (segmentation fault)" {
		t.Errorf("exit: %v", exit)
	}
}

func TestTerminateReachesAStoppedTree(t *testing.T) {
	t.Parallel()
	// A handler would not run for a signal that comes just before Python sleeps.
	r := run(t, proctree.Spec{}, `
child = spawn()
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM}); print(child.pid)
signal.sigwait({signal.SIGTERM}); os._exit(3)`)
	child := r.pid()
	check(t, errors.Join(r.Stop(), r.Terminate()))
	awaitGone(t, child)
	if exit := await(t, r); exit.Code != 3 {
		t.Errorf("exit: %v", exit)
	}
}

func TestDetachedProcessesEndOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	const script = `print(spawn(start_new_session=True).pid); rest()`
	spared, ended := run(t, proctree.Spec{}, script), run(t, proctree.Spec{KillDetached: true}, script)
	survivor, victim := spared.pid(), ended.pid()
	check(t, errors.Join(spared.Close(), ended.Close()))
	awaitGone(t, spared.Pid(), ended.Pid(), victim)
	if !harness.Alive(survivor) {
		t.Fatal("a detached process was killed")
	}
	check(t, syscall.Kill(survivor, syscall.SIGKILL))
}

func TestTreeEndsWhateverBefallsTheKeeper(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			r := run(t, proctree.Spec{}, `print(os.getppid()); print(spawn().pid); rest()`)
			keeper, child := r.pid(), r.pid()
			check(t, syscall.Kill(keeper, signal))
			if signal == syscall.SIGKILL {
				await(t, r)
			} else {
				if usage, err := r.Usage(); err != nil || usage.Processes != 2 {
					t.Errorf("usage %+v, %v", usage, err)
				}
				check(t, errors.Join(syscall.Kill(keeper, signal), r.Close()))
			}
			awaitGone(t, keeper, r.Pid(), child)
		})
	}
}

func TestStartNamesUnixCauses(t *testing.T) {
	t.Parallel()
	text := filepath.Join(t.TempDir(), "text")
	check(t, os.WriteFile(text, nil, 0o644))
	if _, err := proctree.Start(proctree.Spec{Path: text}); !errors.Is(err, os.ErrPermission) {
		t.Errorf("a file that is not executable: %v", err)
	}
	_, err := proctree.Start(proctree.Spec{Path: "true", Wrapper: []string{"sh", "-c", "echo no namespaces >&2; exit 1"}})
	if err == nil || err.Error() != "wrapper sh failed: no namespaces" {
		t.Errorf("a failing wrapper: %v", err)
	}
}
