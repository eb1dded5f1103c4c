package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"amkernel/internal/dev/harness/rig"
)

// benchPolicy has a rule for every operation, so that all are watched. The jobs meet none but the last.
const benchPolicy = `
[[rule]]
name = "keep"
on = ["read", "write", "delete"]
match = ["data", "**/*.{db,env}", "~/.ssh"]
action = "deny"

[[rule]]
name = "unwanted"
on = ["connect", "spawn", "import"]
match = "unwanted"
action = "deny"

[[rule]]
name = "ask"
on = "write"
match = "asked"
action = "ask"
`

func init() {
	register("govern", "Policy, approval, audit log and memory", func(b *bench) {
		policy := filepath.Join(b.Home, "policy.toml")
		check(os.WriteFile(policy, []byte(benchPolicy), 0o600))
		confining(b, "`--policy`", "--policy", policy)
		confining(b, "`--audit`", "--audit")
		governedComputing(b, policy)
		approving(b, policy)
		remembering(b)
	})
}

func governedComputing(b *bench, policy string) {
	code := fmt.Sprintf("sum(i * i for i in range(%d))", b.scaled(3_000_000))
	guarded, plain := b.serve("--policy", policy), b.serve()
	contenders := []func() time.Duration{timed(func() { cell(guarded, code) }), timed(func() { cell(plain, code) })}
	takeTurns(1, contenders...)
	times := takeTurns(b.scaled(11), contenders...)
	compare("`--policy`: a CPU-bound cell", times[0], "without", times[1])
}

// approving times a question and its answer, with a client that says yes at once.
func approving(b *bench, policy string) {
	server := must(rig.Start(b.Command(b.amkernel, "serve", "--python", b.python, "--policy", policy)))
	defer server.Close()
	meta := rig.Object{
		"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
		"io.modelcontextprotocol/clientCapabilities": rig.Object{"elicitation": rig.Object{}},
	}
	round := timed(func() {
		var question struct{ RequestState string }
		var answer struct{ StructuredContent struct{ Status string } }
		params := rig.ExecParams(rig.Object{"code": "open('asked', 'w').close()"})
		params["_meta"] = meta
		check(server.Request("tools/call", params, &question))
		params["requestState"] = question.RequestState
		params["inputResponses"] = rig.Object{"approve": rig.Object{"action": "accept", "content": rig.Object{"approve": true}}}
		check(server.Request("tools/call", params, &answer))
		expect("the approved cell", answer.StructuredContent.Status, "completed")
	})
	round()
	report("a cell that asks, approved at once in the client", takeTurns(b.scaled(101), round)[0])
}

func remembering(b *bench) {
	server := b.serve()
	cell(server, "from amkernel import memory; memory['k'] = 0")
	times := takeTurns(b.scaled(201),
		timed(func() { cell(server, "memory['k']") }),
		timed(func() { cell(server, "memory['k'] = 'x' * 100") }),
		timed(func() { onePlusOne(server) }))
	compare("a cell that reads `amkernel.memory`", times[0], "`1+1`", times[2])
	compare("a cell that writes it, synced to disk", times[1], "`1+1`", times[2])
}
