package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

// copies lists the frozen copies beside a kernel: the other children of its keeper.
func copies(keeper int) (pids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		if stat, _ := os.ReadFile(path); strings.Contains(string(stat), fmt.Sprintf("(amkernel-copy) S %d ", keeper)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func theCopy(t *testing.T, keeper int) (pid int) {
	t.Helper()
	harness.Eventually(t, "exactly one copy sleeps", func() bool {
		pids := copies(keeper)
		if len(pids) == 1 {
			pid = pids[0]
		}
		return len(pids) == 1
	})
	return pid
}

func TestPipesPortsAndLocksAreReleasedAtOnce(t *testing.T) {
	c := serve(t)
	keeper := c.Int(`
import fcntl, os, socket, subprocess
server = socket.create_server(("127.0.0.1", 0))
address = server.getsockname()
cat = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
reader, writer = os.pipe2(os.O_NONBLOCK)
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
os.getppid()`)
	c.Equal(`
server.close(); socket.create_server(address).close()
lock.close(); fcntl.flock(open("lock"), fcntl.LOCK_EX | fcntl.LOCK_NB)
os.close(writer); assert os.read(reader, 1) == b""
echo = cat.communicate(b"hi")[0].decode()
try: os.wait()
except ChildProcessError: pass
else: raise AssertionError("the copy is a child")
echo`, `"hi"`)
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", theCopy(t, keeper)))
	if err != nil || len(descriptors) > 0 {
		t.Errorf("the copy holds descriptors: %v, %v", descriptors, err)
	}
}

func TestOneCopyIsKeptAndDiesWithTheServer(t *testing.T) {
	c := serve(t)
	keeper := c.Int("import os; os.getppid()")
	for range 5 {
		c.Must("x = 1")
	}
	pid := theCopy(t, keeper)
	c.Kill()
	harness.Eventually(t, "the copy is gone", func() bool { return !harness.Alive(pid) })
}

func TestAKilledCopyIsNoCheckpoint(t *testing.T) {
	c := serve(t)
	keeper := c.Int("import os; os.getppid()")
	c.Must("x = 1")
	pid := theCopy(t, keeper)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the copy is gone", func() bool { return !harness.Alive(pid) })
	refused(c, "checkpoint")
	c.Equal("x", "1")
}

func TestACopyThatCannotWriteKeepsTheState(t *testing.T) {
	c := serve(t)
	keeper := c.Int(`
import os, resource, amkernel._state.in_clone # the limit would cut its bytecode cache short
big = bytes(100_000)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, resource.RLIM_INFINITY))
os.getppid()`)
	c.Must("big = None")
	refused(c, "could not be written", "File too large")
	// A second kernel makes room, so that no newer checkpoint is taken.
	lift := fmt.Sprintf("import resource as r; r.prlimit(%d, r.RLIMIT_FSIZE, (-1, -1))", theCopy(t, keeper))
	c.Call(harness.Args{"code": lift, "kernel": "other"}).Expect(t, "completed", "")
	expectValue(t, restore(c, 1, "len(big)"), "100000")
}

func TestScienceSurvivesEveryKindOfDeath(t *testing.T) {
	c := serveScience(t, "--interrupt-grace", "0.2")
	c.Must(`
import numpy as np, pandas as pd, polars as pl, matplotlib.pyplot as plt
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tqdm import tqdm
X = np.arange(200.0).reshape(100, 2)
df = pd.DataFrame({"k": ["a", "b"] * 50, "v": X[:, 0]})
table = pl.DataFrame({"k": df.k.tolist(), "v": X[:, 1]}).sort("v")
table = pl.concat([table[:40], table[40:]], rechunk=False) # in chunks, as read_csv leaves it
model = make_pipeline(FunctionTransformer(lambda x: x * 2), HistGradientBoostingRegressor(max_iter=3)).fit(X, df.v)
predicted = model.predict(X)
fig, ax = plt.subplots(figsize=(2, 2)); ax.plot(df.v)
for _ in tqdm(range(2)): pass
mapped = np.memmap("mapped", mode="w+", shape=4)[1:]
np.random.seed(7)`)
	const compute = `
assert np.random.rand() == np.random.RandomState(7).rand()
assert (model.predict(X) == predicted).all() and ax.figure is fig
X += 0; model.fit(X, df.v); ax.set_title("back"); display(fig); np.random.seed(7)
df.groupby("k").v.sum().tolist(), table.group_by("k").agg(pl.col("v").sum()).sort("k")["v"].to_list()`
	const sums = "[[4900.0,5000.0],[4950.0,5050.0]]"

	expectCheckpoint(t, c.Exec(segfault), 1)
	expectValue(t, restore(c, 1, compute, "mapped"), sums)

	expectCheckpoint(t, c.Exec("import os; del df; os.kill(os.getpid(), 9)"), 2)
	expectValue(t, restore(c, 2, compute), sums)

	stuck := c.Call(harness.Args{"code": "del df; sum(range(10**13))", "timeout": 0.2})
	expectCheckpoint(t, stuck.Expect(t, "kernel_killed", "KernelKilled"), 3)
	reply := restore(c, 3, compute)
	expectValue(t, reply, sums)
	if len(reply.Displays) != 1 || reply.Displays[0].Kind != "image" || reply.Stderr != "" {
		t.Errorf("want one picture and no warning, got %s", reply.Text())
	}
}

func TestABackgroundMatrixProductIsUndisturbed(t *testing.T) {
	c := serveScience(t)
	c.Must(`
import numpy as np, threading, warnings
warnings.simplefilter("error")
a, products = np.ones((300, 300)), [0]
def multiply():
    while (a @ a)[0, 0] == 300: products[0] += 1
threading.Thread(target=multiply, daemon=True).start()`)
	for n := range 15 {
		reply := c.Must(fmt.Sprintf("n, seen = %d, products[0]\nwhile products[0] == seen: pass", n))
		if reply.Stderr+reply.Background.Stderr+reply.Notice() != "" {
			t.Fatalf("the checkpoint showed: %s", reply.Text())
		}
	}
	expectValue(t, restore(c, 15, "n, (a @ a)[0, 0]"), "[13,300.0]")
}
