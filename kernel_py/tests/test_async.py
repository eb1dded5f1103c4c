import itertools
import os
import signal

from driver import KernelTest


class Async(KernelTest):
    def test_await_run_and_tasks_mix_in_any_order(self):
        self.cell("import asyncio")
        steps = (
            ["await asyncio.sleep(0, 1)"],
            ["asyncio.run(asyncio.sleep(0, 1))"],
            ["task = asyncio.create_task(asyncio.sleep(0, 1)); 1", "await task"],
            ["asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, 1))"],
            ["asyncio.get_event_loop().close() or 1"],
        )
        for order in itertools.permutations(steps):
            for code in itertools.chain(*order):
                self.assertEqual(self.cell(code).json, 1)

    def test_async_for_and_with(self):
        self.cell("import asyncio; lock = asyncio.Lock()\nasync def numbers():\n yield 1\n yield 2")
        self.assertEqual(self.cell("async with lock:\n async for n in numbers(): print(n)").stdout, "1\n2\n")
        self.assertEqual(self.cell("[n async for n in numbers()]").json, [1, 2])

    def test_a_coroutine_as_a_value_is_not_awaited(self):
        self.assertEqual(self.cell("async def f(): pass\nawait f()\nf()")["value"]["typeName"], "coroutine")

    def test_tasks_run_between_cells(self):
        os.mkfifo(self.workspace / "pipe")
        self.cell(
            "import asyncio, pathlib\n"
            "async def leave(): raise SystemExit\n"
            "async def later():\n await asyncio.sleep(0.01)\n pathlib.Path('pipe').write_text('ran')\n"
            "tasks = asyncio.create_task(leave()), asyncio.create_task(later())"
        )
        self.assertEqual((self.workspace / "pipe").read_text(), "ran")
        self.assertTrue(self.cell("tasks[1].done()").json)

    def test_a_task_that_blocks_the_loop_is_interrupted_on_request(self):
        os.mkfifo(self.workspace / "pipe")
        self.cell(
            "import asyncio, amkernel._core.loop; amkernel._core.loop._STALE_SIGNAL = 0\n"
            "async def block():\n open('pipe', 'w').close()\n while True: abs(1)\n"
            "task = asyncio.create_task(block())"
        )
        (self.workspace / "pipe").read_text()
        self.kernel.signal(signal.SIGURG)
        done = self.cell("task.done()")
        self.assertTrue(done.json)
        self.assertIn("blocked the event loop", done["notices"][0])

    def test_errors(self):
        self.cell("import asyncio")
        nested = self.failure("await asyncio.sleep(0)\nasyncio.run(asyncio.sleep(0))", "RuntimeError")
        self.assertIn("write `await f()`", nested["error"]["message"])
        self.failure("await asyncio.sleep(0); raise SystemExit", "SystemExit")
        self.failure("asyncio.current_task().cancel(); await asyncio.sleep(1)", "CancelledError")

    def test_context_variables_last(self):
        self.cell("import asyncio, decimal; await asyncio.sleep(0); decimal.setcontext(decimal.Context(prec=3))")
        self.assertEqual(self.cell("str(decimal.Decimal(1) / 3)").json, "0.333")

    def test_a_library_that_leaves_its_own_loop_marked_as_running(self):
        self.cell("import asyncio; theirs = asyncio.new_event_loop(); asyncio._set_running_loop(theirs)")
        self.assertEqual(self.cell("await asyncio.sleep(0, 1)").json, 1)
        self.assertTrue(self.cell("asyncio.get_running_loop() is theirs").json)
