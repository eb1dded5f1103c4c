package notebook

import (
	"testing"

	"amkernel/internal/dev/harness"
)

func TestAsync(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Equal("import asyncio\nloop = asyncio.get_running_loop()\nawait asyncio.sleep(0, 1)", "1")
	c.Equal("asyncio.run(asyncio.sleep(0, 2))", "2")
	c.Equal("asyncio.get_event_loop() is loop", "true")
	c.Must("task = asyncio.create_task(asyncio.sleep(0.01, 3))")
	c.Equal("await task", "3")
	c.Equal("async def numbers(): yield 4\nasync with asyncio.Lock():\n    async for n in numbers(): pass\nn", "4")

	nested := c.Exec("await task\nasyncio.run(asyncio.sleep(0))").Expect(t, "failed", "RuntimeError")
	harness.Contains(t, nested.Error.Message, "write `await f()`")

	c.Must(`
import os
async def watch():
    while not os.path.exists("go"):
        await asyncio.sleep(0.01)
    write("went", "")
    await asyncio.Event().wait()
watcher = asyncio.create_task(watch())
`)
	c.WriteFile("go", "")
	c.AwaitFile("went")

	late := c.Call(harness.Args{"code": "await asyncio.sleep(600)", "timeout": 1}).Expect(t, "timed_out", "TimeoutError")
	harness.Contains(t, late.Traceback(), "await asyncio.sleep(600)")
	c.Equal("await asyncio.sleep(0)\nwatcher.done(), asyncio.get_running_loop() is loop", "[false,true]")
}
