package checkpoint

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"amkernel/internal/dev/harness"
)

func TestByDefaultACrashCostsOneCell(t *testing.T) {
	needFrozenCopies(t)
	t.Parallel()
	c := harness.Serve(t)
	c.Must("import math\nsizes = [4]\ndef root(): return math.sqrt(sizes[-1])")
	c.Must("sizes.append(9)")
	time.Sleep(100 * time.Millisecond) // the documented spacing of checkpoints
	expectCheckpoint(t, c.Exec("sizes.append(16)\n"+segfault), 2)
	expectCheckpoint(t, c.Exec("1").Expect(t, "kernel_killed", "KernelUnavailable"), 2)

	reply := restore(c, 2, "root()")
	expectValue(t, reply, "3.0")
	if want := []string{"math", "sizes", "root"}; !slices.Equal(reply.Restored.Variables, want) || reply.ExecutionCount != 3 {
		t.Errorf("want %v and execution 3, got %s", want, reply.Text())
	}
	harness.Contains(t, reply.Notice(), "files", "views", "settings")
	if reply := c.Must("1"); reply.Restored != nil || reply.Checkpoint != nil {
		t.Errorf("the next result still speaks of checkpoints: %s", reply.Text())
	}
}

func TestEveryLaterCrashCanBeRestored(t *testing.T) {
	c := serve(t)
	c.Must("import os; x = 1")
	c.Exec("os._exit(1)")
	expectCheckpoint(t, callRestore(c, "x = 2; os._exit(1)"), 1)
	expectValue(t, restore(c, 1, "x += 10; x"), "11")
	expectCheckpoint(t, c.Exec("x = 0; os._exit(1)"), 2)
	expectValue(t, restore(c, 2, "x"), "11")
	if files := snapshots(c, ""); len(files) > 2 {
		t.Errorf("old snapshots are left: %v", files)
	}
}

func TestUndoOnALiveKernel(t *testing.T) {
	c := serve(t)
	refused(c, "no checkpoint")
	pid := c.Int("import os; rows = [1, 2]; os.getpid()")
	refused(c, "no checkpoint")
	c.Must("rows.clear(); extra = 1")
	c.Must("")
	expectValue(t, restore(c, 1, "rows, 'extra' in dir()"), "[[1,2],false]")
	if harness.Alive(pid) {
		t.Error("the replaced kernel lives on")
	}
	c.Exec("del rows; 1 / 0")
	restore(c, 2, "")
	c.Equal("rows", "[1,2]")
}

func TestUndoRefusesAnOlderCheckpoint(t *testing.T) {
	needFrozenCopies(t)
	t.Parallel()
	c := harness.Serve(t)
	c.Must("x = 1")
	c.Must("x = 2; import amkernel._state.budget as budget; budget._SPACING = 9999")
	c.Must("x = 3")
	refused(c, "older")
	c.Equal("x", "3")
	expectCheckpoint(t, c.Exec(segfault), 1)
	expectValue(t, restore(c, 1, "x"), "1")
}

func TestRestoreEndsARunningCell(t *testing.T) {
	c := serve(t)
	c.Must("import time; x = 1")
	c.SendCall(harness.Args{"code": "x = 2; open('started', 'w'); time.sleep(999)", "timeout": 999, "wait": 1})
	c.AwaitFile("started")
	c.DecodeReply(c.Next()).Expect(t, "running", "")
	expectValue(t, restore(c, 1, "x"), "1")
}

func TestWithoutACheckpointNothingIsHarmed(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--checkpoint", "off")
	c.Must("x = 1")
	c.Must("x = 2")
	refused(c, "no checkpoint", "--checkpoint off")
	c.Equal("x", "2")
	if reply := c.Exec(segfault); reply.Checkpoint != nil {
		t.Errorf("a checkpoint is named: %s", reply.Text())
	}
	refused(c, "no checkpoint", "reset")
	c.Exec("1").Expect(t, "kernel_killed", "KernelUnavailable")
}

func TestResetDropsTheCheckpoint(t *testing.T) {
	c := serve(t)
	c.Must("x = 1")
	c.Must("x = 2")
	c.Call(harness.Args{"code": "y = 1", "reset": true}).Expect(t, "completed", "")
	refused(c, "no checkpoint")
}

func TestLostVariablesAreNamedWithReasons(t *testing.T) {
	needFrozenCopies(t)
	c := serve(t)
	c.Must(`
import amkernel._state.save, ctypes, mmap, os, socket, sqlite3, time
amkernel._state.save.PATIENCE = 2
class Odd:
    def __init__(self, reduce): self.reduce = reduce
    def __reduce__(self): return self.reduce()
first = [1]
port, rows, db, shared = socket.socket(), (n for n in first), sqlite3.connect(":memory:"), mmap.mmap(-1, 8)
hangs, crashes = Odd(lambda: time.sleep(999)), Odd(lambda: ctypes.string_at(0))
fatal = Odd(lambda: (os._exit, (1,)))
last = [first]`)
	c.Exec(segfault)
	reasons := map[string]string{
		"port": "socket", "rows": "generator", "db": "connection", "shared": "shared mapping",
		"hangs": "did not finish", "crashes": "saving it crashed", "fatal": "loading it crashed",
	}
	reply := restore(c, 1, "last[0] is first", "port", "rows", "db", "shared", "hangs", "crashes", "fatal")
	expectValue(t, reply, "true")
	for _, lost := range reply.Restored.Lost {
		harness.Contains(t, lost.Reason, reasons[lost.Name])
	}
}

func TestAFailedRestoreLeavesTheLiveKernel(t *testing.T) {
	c := serve(t)
	c.Must("import os; x = 1")
	c.Must("x = 2")
	pid := restore(c, 1, "x = 3; os.getpid()").Value()
	files := snapshots(c, "restored")
	if len(files) != 1 {
		t.Fatalf("want one snapshot, got %v", files)
	}
	if err := os.Truncate(files[0], 100); err != nil {
		t.Fatal(err)
	}
	refused(c, "damaged")
	c.Equal("x, os.getpid()", "[3,"+pid+"]")
}

func TestRestoreKeepsTheInterpreterWhenAnotherAppears(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the environment is made with a symbolic link")
	}
	t.Parallel()
	m := harness.NewMachine(t)
	m.Env = append(m.Env, "AMKERNEL_PYTHON=", "PATH="+filepath.Dir(harness.Python(t)))
	c := m.Serve("--checkpoint", "always")
	prefix := c.Must(`
import os, sys
os.makedirs(".venv/bin"); os.symlink(sys.executable, ".venv/bin/python")
write(".venv/pyvenv.cfg", "home = " + os.path.dirname(os.path.realpath(sys.executable)))
sys.prefix`).Value()
	c.Exec(segfault)
	expectValue(t, restore(c, 1, "sys.prefix"), prefix)
	if reply := c.Call(harness.Args{"code": "", "reset": true}); reply.Runtime.EnvironmentKind != "project_venv" {
		t.Errorf("a reset did not find the new environment: %s", reply.Text())
	}
}

func TestAPolicyDoesNotJudgeCheckpoints(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	rules := m.WriteFile(filepath.Join(m.Home, "policy.toml"), `
[[rule]]
name = "no files"
on = ["read", "write", "delete"]
match = "/**"
action = "deny"`)
	c := m.Serve("--checkpoint", "always", "--policy", rules)
	c.Must("def f(): return 1")
	c.Exec("open('file', 'w')").Expect(t, "failed", "PolicyError")
	expectValue(t, restore(c, 1, "f()"), "1")
	c.Exec("open('file', 'w')").Expect(t, "failed", "PolicyError")
}

func TestSaveModeNeedsNoCopy(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--checkpoint", "save")
	saved := func(prefix string) {
		harness.Eventually(t, "the kernel has saved", func() bool { return len(snapshots(c, prefix)) > 0 })
	}
	c.Must("x = 1")
	saved("1-")
	c.Must("x = 2")
	saved("2-")
	expectValue(t, restore(c, 1, "x += 10; x"), "11")
	c.Must("y = 5")
	saved("3-")
	expectCheckpoint(t, c.Exec("y = 6\n"+segfault), 3)
	expectValue(t, restore(c, 3, "x, y"), "[11,5]")
}
