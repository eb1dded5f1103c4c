import os
import signal
import sys
import unittest
from unittest import mock

from driver import CHECKPOINT, EXECUTE, STARTED
from snapshot_driver import SnapshotTest


@unittest.skipUnless(sys.platform == "linux", "needs a clone")
class FrozenCopy(SnapshotTest):
    """This process stands in for the keeper, so the copies are its children."""

    def setUp(self):
        super().setUp()
        self.start(checkpoint="always", stateDir=str(self.workspace))

    def checkpointed(self, code):
        self.kernel.executions += 1
        self.kernel.send(EXECUTE, {"execution": self.kernel.executions}, code.encode())
        copy = self.kernel.expect(CHECKPOINT)
        self.addCleanup(os.waitpid, copy["pid"], 0)
        self.addCleanup(os.kill, copy["pid"], signal.SIGKILL)
        self.kernel.expect(STARTED)
        self.assertNotIn("error", self.kernel.finish())
        return copy

    def thaw(self, copy):
        os.kill(copy["pid"], signal.SIGUSR1)
        self.assertEqual(os.waitid(os.P_PID, copy["pid"], os.WEXITED | os.WNOWAIT).si_status, 0)
        os.rename(copy["path"], self.path)

    def test_it_holds_the_state_before_the_cell_and_nothing_else(self):
        self.cell("""
import os, signal
x, log, events = [1], open("log", "w"), []
log.write("unflushed")
os.register_at_fork(before=lambda: events.append("fork"), after_in_child=lambda: open("ran", "w"))
signal.signal(signal.SIGCHLD, lambda *_: events.append("child"))
class Flusher:
    def __reduce__(self):
        log.flush()
        return int, ()
flusher = Flusher()
""")
        copy = self.checkpointed("x.append(2)")
        self.assertEqual(os.getpgid(copy["pid"]), copy["pid"])
        self.thaw(copy)
        self.checkpointed("assert not events\ntry: assert not os.wait()\nexcept ChildProcessError: pass")
        self.assertEqual((self.workspace / "log").read_text(), "")
        self.assertFalse((self.workspace / "ran").exists())
        self.assert_lost(self.load(), log="open file")
        self.assertEqual(self.cell("x").json, [1])

    def test_threads_that_fight_for_the_gil_spoil_no_copy(self):
        self.cell("""
import sys, threading
sys.setswitchinterval(0.0005)
ballast = [str(n) for n in range(200_000)]
def spin():
    while True: pass
for _ in range(2): threading.Thread(target=spin, daemon=True).start()
""")
        for n in range(10):
            self.thaw(self.checkpointed(f"n = {n}; assert sys.getswitchinterval() == 0.0005"))
        self.load()
        self.assertEqual(self.cell("n, len(ballast)").json, [8, 200_000])


class SaveMode(SnapshotTest):
    def test_a_save_gives_way_and_the_next_one_completes(self):
        self.start(checkpoint="save", stateDir=str(self.workspace))
        os.mkfifo(self.workspace / "saving")
        self.cell("""
import amkernel._state.save, time
amkernel._state.save.PATIENCE = 999
class Slow:
    def __reduce__(self):
        open("saving", "w").close()
        time.sleep(999)
slow = Slow()
""")
        (self.workspace / "saving").read_text()
        self.assertNotIn("notices", self.cell("slow = 5"))
        checkpoint = self.kernel.expect(CHECKPOINT)
        self.assertEqual((checkpoint["execution"], "pid" in checkpoint), (2, False))
        os.rename(checkpoint["path"], self.path)
        self.assertEqual(sorted(os.listdir(self.workspace)), ["saving", self.path.name])
        self.load()
        self.assertEqual(self.cell("slow").json, 5)


@unittest.skipUnless(sys.platform == "linux", "reads /proc")
class Cost(unittest.TestCase):
    """Runs the budget against a made-up clock and kernel."""

    def run_cells(self, size, seconds, fault_seconds=0.0, available=1 << 40, cells=2000, crowd=1):
        from amkernel._state import budget as module

        now = faults = system_time = copies = 0
        with mock.patch.multiple(
            module,
            monotonic=lambda: now,
            process_time=lambda: 0,
            running_and_waiting=lambda: (now * 1e9 / crowd, now * 1e9 * (1 - 1 / crowd)),
            resident_bytes=lambda: size,
            available_bytes=lambda: available,
            faults_and_system_time=lambda: (faults, system_time),
        ):
            budget = module.Budget()
            for _ in range(cells):
                penalty = 0
                if budget.allows():
                    began, now, copies, penalty = now, now + 0.01, copies + 1, fault_seconds
                    budget.record_copy(began)
                    faults, system_time = faults + (penalty and size // 4096), system_time + penalty / crowd
                now += seconds + penalty
                budget.record_cell(seconds + penalty)
        return copies, now / (cells * seconds) - 1

    def test_a_small_kernel_is_copied_unless_the_last_copy_is_recent(self):
        self.assertEqual(self.run_cells(511 << 20, 0.1, fault_seconds=1)[0], 2000)
        self.assertEqual(self.run_cells(511 << 20, 0.05)[0], 1000)

    def test_a_large_kernel_spends_its_share(self):
        for crowd in (1, 4):  # processes on the kernel's core
            self.assertAlmostEqual(self.run_cells(1 << 30, 0.14, fault_seconds=1.8, crowd=crowd)[1], 0.05, delta=0.007)
        self.assertEqual(self.run_cells(1 << 30, 1)[0], 2000)

    def test_a_large_kernel_is_not_copied_when_memory_is_short(self):
        self.assertEqual(self.run_cells(1 << 30, 1, available=1 << 29)[0], 0)


if __name__ == "__main__":
    unittest.main()
