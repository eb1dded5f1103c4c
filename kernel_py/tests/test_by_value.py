import unittest

from by_value_samples import SAMPLES
from driver import KernelTest
from snapshot_driver import SnapshotTest


class SnapshotSamples(SnapshotTest):
    def test_definitions_survive_two_snapshots(self):
        for text in SAMPLES.values():
            self.cell(text)
        for _ in range(2):
            self.assertEqual(self.round_trip()["lost"], [])
        for check in SAMPLES:
            with self.subTest(check):
                self.cell(f"{check}()")


class Workers(KernelTest):
    def test_definitions_reach_workers(self):
        for method in ("spawn", "fork"):
            self.start()
            # Even the forked worker gets everything by value: it starts first.
            self.cell(f"import multiprocessing as mp; pool = mp.get_context({method!r}).Pool(1)")
            for check, text in SAMPLES.items():
                with self.subTest(check, method=method):
                    self.cell(text)
                    self.assertEqual(self.cell(f"pool.apply_async({check}).get(30)").stderr, "")

    def test_results_are_of_the_original_classes(self):
        self.cell("""
import enum, multiprocessing as mp
class Colour(enum.Enum): RED = 1
class Failure(Exception):
    def __init__(self, a, b): super().__init__(a + b)
def make():
    class Local: pass
    return Local
Made = make()
class Point:
    count = 0
    def scale(self): return factor
factor = 2
def work(n):
    global factor
    factor = Point.count = 99
    if n: raise Failure(1, 2)
    return Point(), Made(), Colour.RED
def attempt(method):
    with mp.get_context(method).Pool(1) as pool:
        point, made, colour = pool.apply(work, [0])
        try: pool.apply(work, [1])
        except Failure as error: remote = str(error.__cause__)
    return [type(point) is Point, type(made) is Made, colour is Colour.RED, Point.count, point.scale(), remote]
""")
        for method in ("fork", "spawn", "forkserver"):
            with self.subTest(method):
                *facts, remote = self.cell(f"attempt({method!r})").json
                self.assertEqual(facts, [True, True, True, 0, 2])
                self.assertIn("if n: raise Failure(1, 2)", remote)

    def test_workers_keep_their_own_state_and_follow_changes(self):
        for method in ("fork", "spawn"):
            with self.subTest(method):
                self.start()
                self.cell(f"""
import multiprocessing as mp
model, seen, k = None, [], 1
def init():
    global model
    model = "ready"
def work():
    seen.append(k)
    return model, seen
pool = mp.get_context({method!r}).Pool(1, init)
""")
                self.assertEqual(self.cell("pool.apply(work)").json, ["ready", [1]])
                self.assertEqual(self.cell("k = 2; pool.apply(work)").json, ["ready", [1, 2]])
                self.assertEqual(self.cell("def work(): return 'new', model\npool.apply(work)").json, ["new", "ready"])

    def test_what_cannot_be_pickled_is_inherited_or_named(self):
        self.cell("""
import multiprocessing as mp, threading
lock = threading.Lock()
class Guarded:
    lock = threading.Lock()
def work(guarded=None):
    with lock: return guarded
""")
        self.assertTrue(self.cell("type(mp.get_context('fork').Pool(1).apply(work, [Guarded()])) is Guarded").json)
        done = self.failure("mp.get_context('spawn').Pool(1).apply(work)", "NameError")
        self.assertIn("The global lock cannot be sent to worker processes: TypeError", done.stderr)

    def test_a_spawned_process_shares_global_queues(self):
        done = self.cell("""
import multiprocessing as mp
context = mp.get_context("spawn")
results = context.Queue()
class Job(context.Process):
    def run(self): results.put(Item())
class Item: pass
Job().start()
type(results.get(timeout=30)) is Item
""")
        self.assertTrue(done.json)


if __name__ == "__main__":
    unittest.main()
