"""Plays the Go side of saving and loading."""

from driver import LOAD, LOADED, SAVE, SAVED, KernelTest


class SnapshotTest(KernelTest):
    @property
    def path(self):
        return self.workspace / "state.snapshot"

    def save(self, **head):
        self.kernel.send(SAVE, {"path": str(self.path), "execution": self.kernel.executions, **head})
        return self.kernel.expect(SAVED)

    def save_live(self, **options):
        """Save in the kernel's own process, with Snapshot's options."""
        saver, snapshot = (
            f"__import__('importlib').import_module('amkernel._state.{m}')" for m in ("in_place", "save")
        )
        outcome = self.cell(f"{saver}.save({snapshot}.Snapshot(1, **{options!r}), {str(self.path)!r})").json
        self.assertNotIn("error", outcome)
        return outcome

    def load(self):
        """Load into a fresh kernel, and into another for as long as loading ends the kernel."""
        self.attempts = 1
        while True:
            kernel = self.start()
            kernel.send(LOAD, {"path": str(self.path)})
            try:
                loaded = kernel.expect(LOADED)
            except AssertionError:
                self.attempts += 1
                self.assertLess(self.attempts, 6)
            else:
                kernel.executions = loaded["executionCount"]
                return loaded

    def round_trip(self):
        self.assertNotIn("error", self.save())
        loaded = self.load()
        self.assertNotIn("error", loaded)
        return loaded

    def assert_lost(self, outcome, **reasons):
        lost = {entry["name"]: entry["reason"] for entry in outcome["lost"]}
        self.assertEqual(set(lost), set(reasons), lost)
        for name, reason in reasons.items():
            self.assertIn(reason, lost[name])
