package proctree_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
	"amkernel/internal/system/proctree"
)

// prelude gives each script spawn(), which starts a child that is ready and
// will stay, and rest(), which waits until the test lets go.
const prelude = `
import os, signal, subprocess, sys, time
def rest(): sys.stdin.readline()
def spawn(setup="", **options):
    child = subprocess.Popen([sys.executable, "-Sc", setup + "\nimport time; print(flush=True); time.sleep(600)"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options)
    child.stdout.readline()
    return child
`

// running is a Python script in a tree.
type running struct {
	*proctree.Tree
	t      *testing.T
	input  *os.File
	output *bufio.Reader
}

func run(t *testing.T, spec proctree.Spec, script string) running {
	t.Helper()
	stdin, input := pipe(t)
	output, stdout := pipe(t)
	spec.Path, spec.Args = harness.Python(t), append([]string{"-Suc", prelude + script}, spec.Args...)
	spec.Stdin, spec.Stdout, spec.Stderr = stdin, stdout, stdout
	tree, err := proctree.Start(spec)
	if err := errors.Join(err, stdin.Close(), stdout.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { check(t, tree.Close()) })
	return running{tree, t, input, bufio.NewReader(output)}
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { w.Close(); r.Close() })
	return r, w
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r running) line() string {
	r.t.Helper()
	line, err := r.output.ReadString('\n')
	check(r.t, err)
	return strings.TrimSpace(line)
}

func (r running) expect(want string) {
	r.t.Helper()
	if got := r.line(); got != want {
		r.t.Fatalf("the script said %q, want %q", got, want)
	}
}

func (r running) pid() int {
	r.t.Helper()
	pid, err := strconv.Atoi(r.line())
	check(r.t, err)
	return pid
}

func (r running) release() { _, _ = r.input.WriteString("\n") }

func await(t *testing.T, process interface {
	Done() <-chan struct{}
	Exit() proctree.Exit
}) proctree.Exit {
	t.Helper()
	select {
	case <-process.Done():
	case <-time.After(harness.Patience):
		t.Fatal("the process did not end")
	}
	return process.Exit()
}

func awaitGone(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		harness.Eventually(t, fmt.Sprint("process ", pid, " is gone"), func() bool { return !harness.Alive(pid) })
	}
}

func TestLeaderGetsWhatTheSpecSays(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "with space é")
	check(t, os.Mkdir(dir, 0o755))
	received, extra := pipe(t)
	files := []*os.File{extra}
	r := run(t, proctree.Spec{
		Dir: dir, Env: append(os.Environ(), "WORD=first", "WORD=last"), Extra: files,
		Args: []string{fmt.Sprint(proctree.Inherited(files)[0]), `a "b" \`, ""},
	}, `
fd = int(sys.argv[1])
if os.name == "nt":
    import msvcrt
    fd = msvcrt.open_osfhandle(fd, 0)
os.write(fd, ascii([os.getpid(), os.path.basename(os.getcwd()), os.environ["WORD"], *sys.argv[2:]]).encode())
os.close(fd)
rest()
sys.exit(7)`)
	extra.Close()
	if runtime.GOOS == "windows" {
		r.release() // Wine's console host holds the leader's handles until it ends
	}
	got, err := io.ReadAll(received) // ends only if nobody else holds the pipe
	check(t, err)
	if want := fmt.Sprintf(`[%d, 'with space \xe9', 'last', 'a "b" \\', '']`, r.Pid()); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r.release()
	if exit := await(t, r); exit.String() != "exit status 7" {
		t.Errorf("exit: %v", exit)
	}
	if err := r.Signal(proctree.Interrupt); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("signalling an ended leader: %v", err)
	}
}

func TestStartNamesTheCause(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct {
		spec  proctree.Spec
		name  string
		cause error
	}{
		{proctree.Spec{Path: missing + ".exe"}, missing, fs.ErrNotExist},
		{proctree.Spec{Path: "no-such-program"}, "no-such-program", exec.ErrNotFound},
		{proctree.Spec{Path: harness.Python(t), Dir: missing}, "working directory " + missing, fs.ErrNotExist},
	} {
		if _, err := proctree.Start(c.spec); !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("got %v, want %v for %s", err, c.cause, c.name)
		}
	}
}

func TestGroupOutlivesItsLeaderUntilKilled(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{}, `print(spawn().pid)`)
	child := r.pid()
	await(t, r)
	if usage, err := r.Usage(); err != nil || usage.Processes < 1 || usage.Bytes < 1<<20 || !harness.Alive(child) {
		t.Fatalf("usage %+v, %v; the child should live", usage, err)
	}
	check(t, r.Kill())
	awaitGone(t, child)
}

func TestStoppedTreeContinuesAndCloses(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{}, `print(spawn().pid); rest(); print("on"); rest()`)
	child := r.pid()
	check(t, errors.Join(r.Stop(), r.Stop(), r.Continue()))
	r.release()
	r.expect("on")
	check(t, errors.Join(r.Stop(), r.Close(), r.Close(), r.Kill()))
	awaitGone(t, child, r.Pid())
	await(t, r)
}

func TestInterruptYoungerSparesOlderProcesses(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{}, `
old = spawn(); time.sleep(0.05); print("old"); rest()
young = spawn(); print("young"); young.wait(); print(old.poll())`)
	r.expect("old")
	mark := time.Now().Add(-20 * time.Millisecond) // start times are coarse
	r.release()
	r.expect("young")
	check(t, r.InterruptYounger(time.Since(mark)))
	r.expect("None")
}

func TestMaxMemoryCountsChildren(t *testing.T) {
	t.Parallel()
	r := run(t, proctree.Spec{MaxMemory: 150 << 20}, `
print("within"); rest()
children = [spawn("data = b'x' * (60 << 20)") for _ in range(3)]; rest()`)
	r.expect("within")
	r.release()
	if exit := await(t, r); !exit.OverMemory {
		t.Errorf("exit: %+v", exit)
	}
}

// TestMain lets the test binary stand in for a server that is then killed.
func TestMain(m *testing.M) {
	python, dir := os.Getenv("OWNER_PYTHON"), os.Getenv("OWNER_DIR")
	if python == "" {
		m.Run()
		return
	}
	_, removeErr := proctree.RemoveAfterExit(filepath.Join(dir, "removed"))
	cancel, cancelErr := proctree.RemoveAfterExit(filepath.Join(dir, "kept"))
	cancel()
	runtime.GC() // nothing may hang on a file that only a finalizer would close
	detachErr := proctree.StartDetached(python, []string{"-Sc", `
import os, time
for _ in range(20000):
    if not os.path.exists("removed"): break
    time.sleep(0.01)
os.mkdir("survived")`}, nil, dir)
	tree, err := proctree.Start(proctree.Spec{
		Path: python, Stdout: os.Stdout,
		Args: []string{"-Suc", prelude + `print(os.getpid(), spawn().pid); time.sleep(600)`},
	})
	if err := errors.Join(removeErr, cancelErr, detachErr, err); err != nil {
		panic(err)
	}
	<-tree.Done()
}

func TestKilledOwnerLeavesOnlyWhatItDetached(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	removed, kept := m.WriteFile("removed/file", "x"), m.WriteFile("kept/file", "x")
	self, err := os.Executable()
	check(t, err)
	owner := exec.Command(self)
	owner.Env = append(os.Environ(), "OWNER_PYTHON="+harness.Python(t), "OWNER_DIR="+m.Workspace)
	output, err := owner.StdoutPipe()
	check(t, errors.Join(err, owner.Start()))
	var leader, child int
	_, err = fmt.Fscan(output, &leader, &child)
	early := m.ReadFile(removed) == ""
	check(t, errors.Join(err, owner.Process.Kill()))
	_ = owner.Wait()
	awaitGone(t, leader, child)
	m.AwaitFile("survived") // made once the directory is gone
	if early || m.ReadFile(removed) != "" || m.ReadFile(kept) != "x" {
		t.Errorf("removed early: %v; left: %q, %q", early, m.ReadFile(removed), m.ReadFile(kept))
	}
}
