package proctree_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/system/proctree"
)

// copies defines copy(), which clones a sibling that exits with 5 when woken.
var copies = `
import ctypes
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
def copy():
    CLONE_PARENT = 0x8000
    pid = ctypes.PyDLL(None).syscall(*map(ctypes.c_long, (` + strconv.Itoa(syscall.SYS_CLONE) + `, CLONE_PARENT | signal.SIGCHLD, 0, 0, 0, 0)))
    if pid == 0:
        signal.sigwait({signal.SIGUSR1})
        os._exit(5)
    return pid
`

func (r running) adopt() *proctree.Adopted {
	r.t.Helper()
	adopted, err := r.Adopt(r.pid())
	check(r.t, err)
	return adopted
}

func TestAdoptedCopiesOutlastKillButNotClose(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{KillDetached: true}, copies+`
for _ in range(3): print(copy())
print(spawn().pid); rest()`)
	woken, killed, left := r.adopt(), r.adopt(), r.adopt()
	for _, stranger := range []int{r.pid(), r.Pid(), os.Getpid(), 0, -1} {
		if _, err := r.Adopt(stranger); err == nil {
			t.Errorf("adopted %d, which is no copy", stranger)
		}
	}
	if usage, err := r.Usage(); err != nil || usage.Processes != 2 {
		t.Errorf("usage %+v, %v", usage, err)
	}
	check(t, r.Kill())
	await(t, r)
	check(t, errors.Join(woken.Wake(), killed.Kill()))
	if a, b := await(t, woken), await(t, killed); a.Code != 5 || b.Signal != "SIGKILL" {
		t.Errorf("woken: %v; killed: %v", a, b)
	}
	if err := woken.Wake(); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("waking an ended copy: %v", err)
	}
	check(t, r.Close())
	await(t, left)
}

func TestOrphansAreReapedAndStayInTheTree(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{KillDetached: true}, `
for _ in range(2):
    if os.fork() == 0:
        print(spawn(start_new_session=True).pid)
        os._exit(0)
    os.wait()
rest()`)
	first, second := r.pid(), r.pid()
	check(t, syscall.Kill(first, syscall.SIGKILL))
	harness.Eventually(t, "the orphan is reaped", func() bool { return syscall.Kill(first, 0) != nil })
	check(t, r.Close())
	awaitGone(t, second)
}

func TestKeeperAsPidOneUnderBubblewrap(t *testing.T) {
	t.Parallel()
	wrapper := []string{"bwrap", "--unshare-user", "--unshare-pid", "--as-pid-1", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--"}
	if output, err := exec.Command(wrapper[0], append(wrapper[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("bubblewrap does not work here: %v %s", err, output)
	}
	r := run(t, proctree.Spec{Wrapper: wrapper, KillDetached: true}, copies+`
print(os.getppid(), sorted(os.listdir("/proc/self/fd")))
try: open("/proc/1/mem", "rb")
except PermissionError: print("closed")
else: print("open")
child = spawn(start_new_session=True)
print(copy()); rest()`)
	r.expect("1 ['0', '1', '2', '3']") // the last is the listing's own
	r.expect("closed")
	adopted := r.adopt()
	if usage, err := r.Usage(); err != nil || usage.Processes != 2 {
		t.Errorf("usage %+v, %v", usage, err)
	}
	check(t, r.Kill())
	await(t, r)
	check(t, adopted.Wake())
	if exit := await(t, adopted); exit.Code != 5 {
		t.Errorf("the copy: %v", exit)
	}
	_, err := io.ReadAll(r.output) // ends only if neither wrapper nor keeper holds the pipe
	check(t, err)
}

func TestUsageCountsSharedPagesOnce(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{}, `
data = b"x" * (50 << 20)
for _ in range(4):
    if os.fork() == 0: time.sleep(600)
print("forked"); rest()`)
	r.expect("forked")
	if usage, err := r.Usage(); err != nil || usage.Processes != 5 || usage.Bytes < 50<<20 || usage.Bytes > 100<<20 {
		t.Errorf("usage %+v, %v", usage, err)
	}
}
