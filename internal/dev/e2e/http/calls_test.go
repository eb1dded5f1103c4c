package http

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"amkernel/internal/dev/harness"
)

const untilReleased = "while not os.path.exists('go'): time.sleep(0.01)\n"

func forEachKind(t *testing.T, test func(*testing.T, *agent)) {
	t.Parallel()
	for _, revision := range []string{"2025-11-25", stateless} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			test(t, serve(harness.NewMachine(t)).connect("test", revision))
		})
	}
}

func TestEveryRevisionWorksInOneNamespace(t *testing.T) {
	t.Parallel()
	e := serve(harness.NewMachine(t))
	for i, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", stateless} {
		a := e.connect("test", revision)
		harness.Contains(t, a.request("tools/list", args{}).response().Line, "python_exec")
		reply := a.call(args{"code": "n = globals().get('n', 100) + 1\nn"})
		harness.Contains(t, reply.Text(), fmt.Sprint(101+i))
	}
}

func TestEachClientGetsItsProfile(t *testing.T) {
	forEachKind(t, func(t *testing.T, a *agent) {
		desktop := a.connect("claude-ai", a.revision)
		if tools := desktop.request("tools/list", args{}).response().Line; strings.Contains(tools, "outputSchema") {
			t.Errorf("the text format lists an output schema: %s", tools)
		}
		if reply := desktop.call(args{"code": "6 * 7", "wait": 600}); strings.Contains(reply.Line, "structuredContent") || !strings.Contains(reply.Text(), "42") {
			t.Errorf("not the text format: %s", reply.Line)
		}
		a.must("1")
	})
}

func TestAnEncodedNameHeaderIsDecoded(t *testing.T) {
	t.Parallel()
	a := serve(harness.NewMachine(t)).connect("test", stateless)
	call := args{"id": 1, "method": "tools/call", "params": args{"name": "python_exec", "arguments": args{"code": "6 * 7"}, "_meta": a.meta()}}
	answer := a.post(call, "Mcp-Method", "tools/call", "Mcp-Name", "=?base64?cHl0aG9uX2V4ZWM=?=")
	harness.Contains(t, answer.response().Line, `"result":42`)
}

func TestAnUnknownRevisionIsRefusedWithTheKnownOnes(t *testing.T) {
	forEachKind(t, func(t *testing.T, a *agent) {
		for _, revision := range []string{"1900-01-01", "2999-01-01", "latest"} {
			meta := a.meta()
			meta["io.modelcontextprotocol/protocolVersion"] = revision
			for _, params := range []args{{"_meta": meta}, {}} {
				answer := a.post(args{"id": "x", "method": "tools/list", "params": params}, "Mcp-Protocol-Version", revision, "Mcp-Method", "tools/list")
				harness.Contains(t, answer.Status+answer.response().Line, "400", `"id":"x"`, "-32022", stateless, `"requested":"`+revision)
			}
		}
	})
}

func TestProgressThenResultThenArtifact(t *testing.T) {
	forEachKind(t, func(t *testing.T, a *agent) {
		answer := a.start(untilReleased + "artifact('a.txt', 'é' * 1000)")
		a.WriteFile("go", "")
		reply := a.DecodeReply(answer.response()).Expect(t, "completed", "")
		if message, found := answer.next(); found {
			t.Errorf("after the reply came %s", message.Line)
		}
		harness.Contains(t, a.request("resources/read", args{"uri": reply.Artifacts[0].URI}).response().Line, strings.Repeat("é", 1000))
		for range 50 {
			if reply := a.must("1"); len(reply.Earlier) > 0 {
				t.Fatalf("a delivered result came again: %s", reply.Line)
			}
		}
	})
}

// expectEarlier checks that the next result carries one undelivered result, and the one after it none.
func expectEarlier(a *agent, status, errorType string) {
	a.T.Helper()
	reply := a.must("kept")
	if reply.Value() != "7" || len(reply.Earlier) != 1 || reply.Earlier[0].Status != status || reply.Earlier[0].Error.Type != errorType {
		a.T.Fatalf("want one earlier result (%s %s), got %s", status, errorType, reply.Text())
	}
	if reply := a.must("1"); len(reply.Earlier) > 0 {
		a.T.Fatalf("it came twice: %s", reply.Text())
	}
}

func TestCancellingInterruptsTheCell(t *testing.T) {
	forEachKind(t, func(t *testing.T, a *agent) {
		a.must("kept = 7")
		answer := a.start(untilReleased)
		if a.revision == stateless {
			answer.drop()
		} else {
			a.post(args{"method": "notifications/cancelled", "params": args{"requestId": a.lastID}})
			if rest := answer.rest(); strings.Contains(rest, `"id"`) {
				t.Errorf("a cancelled call was answered: %s", rest)
			}
		}
		expectEarlier(a, "failed", "KeyboardInterrupt")
	})
}

func TestADroppedConnectionLosesNothing(t *testing.T) {
	t.Parallel()
	a := serve(harness.NewMachine(t)).connect("test", "2025-11-25")
	other := a.connect("test", "2025-11-25")
	a.start("kept = 7\n" + untilReleased).drop()
	a.request("ping", args{}).response()
	a.WriteFile("go", "")
	if reply := other.must("1"); len(reply.Earlier) > 0 {
		t.Errorf("another session got the result: %s", reply.Text())
	}
	expectEarlier(a, "completed", "")
}

func TestAClientThatComesBackGetsItsResult(t *testing.T) {
	t.Parallel()
	a := serve(harness.NewMachine(t)).connect("test", "2025-11-25")
	a.start("kept = 7\n" + untilReleased).drop()
	if answer := a.send(http.MethodDelete, "", a.headers()...); answer.StatusCode != http.StatusNoContent {
		t.Fatal(answer.Status)
	}
	if answer := a.request("ping", args{}); answer.StatusCode != http.StatusNotFound {
		t.Errorf("the ended session answers %s", answer.Status)
	}
	a.WriteFile("go", "")
	expectEarlier(a.connect("test", "2025-11-25"), "completed", "")
}

func TestALongCellIsCollected(t *testing.T) {
	forEachKind(t, func(t *testing.T, a *agent) {
		a.must("import os, time")
		a.call(args{"code": untilReleased + "'done'", "wait": 0.2}).Expect(t, "running", "")
		a.WriteFile("go", "")
		if reply := a.must(""); reply.Value() != `"done"` {
			t.Fatal(reply.Text())
		}
	})
}

func TestABatchRunsInOrder(t *testing.T) {
	t.Parallel()
	a := serve(harness.NewMachine(t)).connect("test", "2025-03-26")
	a.call(args{"code": "seen = []"})
	var calls []string
	for i := range 30 {
		calls = append(calls, fmt.Sprintf(`{"jsonrpc":"2.0","id":"b%d","method":"tools/call","params":{"name":"python_exec","arguments":{"code":"seen.append(%d)"}}}`, i, i))
	}
	if answers := a.send(http.MethodPost, "["+strings.Join(calls, ",")+"]", a.headers()...).rest(); strings.Count(answers, `"id":"b`) != len(calls) {
		t.Fatal(answers)
	}
	harness.Contains(t, a.call(args{"code": "'ordered' if seen == list(range(30)) else seen"}).Text(), "ordered")
}

func TestASignalEndsServerAndKernel(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	forEachKind(t, func(t *testing.T, a *agent) {
		_ = a.Stdin.Close() // unlike stdio, this must not end it
		var pid int
		if _, err := fmt.Sscan(a.must("import os; os.getpid()").Value(), &pid); err != nil {
			t.Fatal(err)
		}
		a.start(untilReleased)
		_ = a.Cmd.Process.Signal(syscall.SIGTERM)
		if status := a.Wait(); status != 0 {
			t.Errorf("exit status %d", status)
		}
		harness.Eventually(t, "the kernel is gone", func() bool { return !harness.Alive(pid) })
	})
}

func TestClientsSendEachOtherMessages(t *testing.T) {
	t.Parallel()
	e := serve(harness.NewMachine(t))
	ann, bob := e.connect("ann", "2025-11-25"), e.connect("bob", stateless)
	bob.must("1")
	ann.must("import amkernel; amkernel.send('hello', to='bob')")
	if got := bob.must("1").Messages; len(got) != 1 || got[0].From != "ann" || got[0].Text != "hello" {
		t.Fatalf("got %+v", got)
	}
}

func TestAClientThatQuitGivesUpItsName(t *testing.T) {
	t.Parallel()
	a := serve(harness.NewMachine(t)).connect("test", "2025-11-25")
	a.must("import amkernel")
	a.send(http.MethodGet, "", a.headers()...).drop()
	// The server learns of the closed stream in its own time; until then a newcomer is test-2, test-3 and so on.
	harness.Eventually(t, "a new session is named test", func() bool {
		next := a.connect("test", "2025-11-25")
		defer next.send(http.MethodDelete, "", next.headers()...)
		return len(next.must("amkernel.send('me?', to='test')").Messages) > 0
	})
}

func TestSessionsAreBounded(t *testing.T) {
	t.Parallel()
	e := serve(harness.NewMachine(t))
	busy, idle := e.connect("busy", "2025-11-25"), e.connect("idle", "2025-11-25")
	answer := busy.start(untilReleased)
	idle.request("ping", args{}).rest()
	for range 255 {
		e.send(http.MethodPost, initialize).rest()
	}
	if status := idle.request("ping", args{}).StatusCode; status != http.StatusNotFound {
		t.Errorf("the oldest idle session answers %d", status)
	}
	e.WriteFile("go", "")
	e.DecodeReply(answer.response()).Expect(t, "completed", "")
}
