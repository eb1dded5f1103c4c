package proctree_test

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
	"amkernel/internal/system/proctree"
)

// copies defines copy(), which forks an orphan that leads its own group and has a child, and prints both ids.
const copies = `
def copy():
    if os.fork() == 0:
        if os.fork() == 0:
            os.setpgid(0, 0)
            if child := os.fork(): print(os.getpid()); print(child)
            os.close(1); os.close(2); time.sleep(600)
        os._exit(0)
    os.wait()
`

func (r running) adopt() (pids []int, end func()) {
	r.t.Helper()
	pids = []int{r.pid(), r.pid()}
	end, err := r.Adopt(pids[0])
	check(r.t, err)
	return pids, end
}

func TestAdoptedCopiesOutlastKillButNotClose(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{KillDetached: true}, copies+`
def another(*_): copy()
signal.signal(signal.SIGINT, another)
print(spawn().pid)
while True: time.sleep(0.01)`)
	child := r.pid()
	another := func() ([]int, func()) {
		check(t, r.Signal(proctree.Interrupt))
		return r.adopt()
	}
	ended, end := another()
	orphaned, endOrphaned := another()
	left, _ := another()
	for _, stranger := range []int{child, left[1], r.Pid(), os.Getpid(), 0, -1} {
		if _, err := r.Adopt(stranger); err == nil {
			t.Errorf("adopted %d, which is no copy", stranger)
		}
	}
	harness.Eventually(t, "only the leader and its child count", func() bool {
		usage, _ := r.Usage()
		return usage.Processes == 2
	})
	check(t, r.Kill())
	await(t, r)
	end()
	check(t, syscall.Kill(orphaned[0], syscall.SIGKILL))
	awaitGone(t, orphaned[0])
	endOrphaned()
	awaitGone(t, ended[0], ended[1], orphaned[1])
	if !harness.Alive(left[0]) || !harness.Alive(left[1]) {
		t.Error("a copy ended with the tree")
	}
	check(t, r.Close())
	awaitGone(t, left...)
}

func TestCopiesCountForWhatTheyAloneHold(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{}, copies+`
shared, freed = b"x" * (100 << 20), b"y" * (50 << 20)
def free(*_):
    global freed
    del freed; print("freed")
signal.signal(signal.SIGINT, free)
copy()
while True: time.sleep(0.01)`)
	r.adopt()
	check(t, r.Signal(proctree.Interrupt))
	r.expect("freed")
	if own, copies := r.Memory(0); own < 100<<20 || own > 130<<20 || copies < 35<<20 || copies > 70<<20 {
		t.Errorf("the tree holds %d MiB and the copies %d MiB", own>>20, copies>>20)
	}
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
copy(); rest()`)
	r.expect("1 ['0', '1', '2', '3']") // the last is the listing's own
	r.expect("closed")
	r.adopt()
	harness.Eventually(t, "only the leader and its child count", func() bool {
		usage, _ := r.Usage()
		return usage.Processes == 2
	})
	check(t, r.Kill())
	await(t, r)
	if _, copies := r.Memory(0); copies == 0 {
		t.Error("the copy ended with the tree")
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
