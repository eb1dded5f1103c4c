import os
import signal

from driver import REPLY, REQUEST, KernelTest


class Interrupts(KernelTest):
    def begin(self, code):
        """Start a cell and wait until it says display(0)."""
        self.kernel.begin(code)
        asked = self.kernel.expect(REQUEST)
        self.kernel.send(REPLY, {"request": asked["request"]})

    def await_line(self, text):
        """Ask where the cell is until it is at that line."""
        while text not in "".join(self.kernel.where()):
            self.assertFalse(self.kernel.has_event(within=0.005), "the cell ended before it came to that line")

    def interrupt(self, code, at):
        self.kernel.begin(code)
        self.await_line(at)
        self.kernel.interrupt()
        return self.kernel.finish()

    def test_stops_the_cell_and_keeps_its_variables(self):
        done = self.interrupt("import time; x = 1; print('step')\nwhile True: time.sleep(0.01)", at="sleep")
        self.assertEqual((done["error"]["type"], done.stdout), ("KeyboardInterrupt", "step\n"))
        self.assertEqual(
            done["interrupted"], ['  File "<cell 1>", line 2, in <module>\n    while True: time.sleep(0.01)']
        )
        self.assertEqual(self.cell("x").json, 1)

    def test_is_reported_even_if_caught(self):
        # Some Pythons let an interrupt escape a `try` that begins with the loop itself.
        self.cell("def spin():\n    while True: abs(1)")
        done = self.interrupt("try: spin()\nexcept KeyboardInterrupt: pass\n5", at="abs(1)")
        self.assertEqual((done.json, len(done["interrupted"])), (5, 2))

    def test_a_late_one_is_dropped_whatever_handler_the_cell_left(self):
        self.cell("import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)")
        self.kernel.signal()
        self.assertNotIn("interrupted", self.cell("sum(range(10**5))"))

    def test_one_right_after_started_is_not_lost(self):
        for _ in range(50):
            self.kernel.begin("while True: pass")
            self.kernel.signal()
            self.assertEqual(self.kernel.finish()["error"]["type"], "KeyboardInterrupt")

    def test_racing_with_the_end_of_the_cell_harms_nothing(self):
        for size in range(0, 6000, 20):
            self.kernel.begin(f"sum(range({size}))")
            self.kernel.signal()
            done = self.kernel.finish()
            self.assertEqual("error" in done, "interrupted" in done)
        self.assertEqual(self.cell("1").json, 1)

    def test_waits_for_the_end_of_a_request(self):
        self.kernel.begin("artifact('a', 'x')\nunreached = 1")
        asked = self.kernel.expect(REQUEST)
        self.kernel.signal()
        self.kernel.send(REPLY, {"request": asked["request"], "value": "stale"})
        self.assertEqual(self.kernel.finish()["error"]["type"], "KeyboardInterrupt")
        self.kernel.answer = lambda head, body: ({"value": "fresh"}, b"")
        self.assertEqual(self.cell("artifact('a', 'x'), 'unreached' in dir()").json, ["fresh", False])

    def test_ends_a_repr_that_hangs(self):
        done = self.interrupt("class Slow:\n def __repr__(self):\n  while True: abs(1)\nSlow()", at="abs(1)")
        self.assertEqual(done["error"]["type"], "KeyboardInterrupt")

    def test_ends_a_cell_that_waits_in_os_system(self):
        os.mkfifo(self.workspace / "started")
        self.kernel.begin("import os\nwhile True: os.system('echo $$ > started; exec sleep 600')")
        child = int((self.workspace / "started").read_text())
        self.kernel.await_sleep()  # before that, the kernel does not know the child's id
        self.kernel.interrupt()
        self.assertEqual(self.kernel.finish()["error"]["type"], "KeyboardInterrupt")
        self.assertRaises(ProcessLookupError, os.getpgid, child)

    def test_questions_in_quick_succession_do_not_pile_up_in_the_cell(self):
        self.cell("import os, signal, amkernel._core.interrupts as ours; asked = 0")
        self.cell(
            "def ask_again(line):\n global asked; asked += 1\n if asked < 2000: os.kill(os.getpid(), signal.SIGURG)\n"
            "ours._write_trace = ask_again"
        )
        self.assertEqual(self.cell("os.kill(os.getpid(), signal.SIGURG); abs(1); asked").json, 2000)

    def test_a_question_that_cannot_be_answered_leaves_the_cell_alone(self):
        self.cell("import os, signal, amkernel._core.stacks\ndef fail(places): raise MemoryError")
        self.cell("amkernel._core.stacks.describe = fail")
        self.assertEqual(self.cell("os.kill(os.getpid(), signal.SIGURG); abs(1)").json, 1)

    def test_native_code_is_located_by_faulthandler(self):
        self.begin("display(0); sum(range(10**13))")
        self.kernel.signal(signal.SIGWINCH)
        lines = iter(self.kernel.trace_line, "")
        self.assertIn("line 1", next(line for line in lines if "<cell 1>" in line))

    def test_an_awaiting_cell_is_cancelled_and_other_tasks_live(self):
        self.cell("import asyncio; other = asyncio.create_task(asyncio.sleep(600))")
        done = self.interrupt("try:\n    await asyncio.sleep(600)\nfinally:\n    print('cleaned')", at="return await")
        self.assertEqual((done["error"]["type"], done.stdout), ("KeyboardInterrupt", "cleaned\n"))
        self.assertIn("await asyncio.sleep(600)", done["interrupted"][0])
        self.assertFalse(self.cell("await asyncio.sleep(0); other.done()").json)

    def test_an_awaiting_cell_that_computes(self):
        done = self.interrupt("import asyncio; await asyncio.sleep(0)\nwhile True: abs(1)", at="abs(1)")
        self.assertEqual(done["error"]["type"], "KeyboardInterrupt")
        self.assertNotIn("base_events", done.traceback)
