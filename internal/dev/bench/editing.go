package main

import (
	"fmt"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() { register("editing", "Watching the user's modules", editing) }

const watchedModules = 500

func editing(b *bench) {
	bare, watching := b.serve(), b.serve()
	defer bare.Close()
	defer watching.Close()
	cell(watching, fmt.Sprintf(`
for n in range(%d):
    with open(f"part{n}.py", "w") as file:
        file.write("import part0\n" + "".join(f"def f{i}(x): return x + {i}\n" for i in range(20)))
    __import__(f"part{n}")`, watchedModules))
	plain := func(server *rig.Client) func() time.Duration {
		return backToBack(20, timed(func() { onePlusOne(server) }))
	}
	times := takeTurns(b.scaled(50), plain(watching), plain(bare))
	atMost(fmt.Sprintf("added to each cell by %d imported modules", watchedModules), times[0]-times[1], 2*time.Millisecond)

	edits := 0
	report("editing a function in the module that all of them import", takeTurns(b.scaled(10), timed(func() {
		edits++
		cell(watching, fmt.Sprintf(`write("part0.py", read("part0.py").replace("x + ", "x + %d + ", 1))`, edits))
	}))[0])
}
