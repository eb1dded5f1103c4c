//go:build unix

package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestMessagesPassUnchanged(t *testing.T) {
	s := newSite(t)
	c := s.connect()
	silent := `"method":"tools/call","params":{"name":"nothing","arguments":{"silent":true,"n":1.10e400},"_meta":{"progressToken":18446744073709551617}}`
	fromClient := []string{
		`{"id":9007199254740993, "jsonrpc":"2.0",` + silent + `,"extra":[1.0,"<\u00e9\ud800>"]}`,
		`{"jsonrpc":"2.0","id":"9007199254740993",` + silent + `}`,
		`{"jsonrpc":"2.0","id":9007199254740992,` + silent + `}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9007199254740992,"reason":"é"}}`,
	}
	fromChild := []string{
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":18446744073709551617,"progress":0.50}}`,
		`{"jsonrpc":"2.0", "id":9007199254740993,"method":"sampling/createMessage","params":{"z":1,"a":2},"extra":null}`,
		`{"result":{"n":123456789012345678901234567890},"id":9007199254740993,"jsonrpc":"2.0","extra":"<&>"}`,
		`{"jsonrpc":"2.0","id":"9007199254740993","error":{"code":1,"message":"m","data":1e2}}`,
	}
	for _, line := range fromClient {
		c.SendLine(line)
	}
	c.call("say", args{"lines": fromChild})
	for _, line := range fromChild {
		equal(t, "line from the child", c.Next().Line, line)
	}
	reply := `{"jsonrpc":"2.0","id":9007199254740993,"result":{"n":1.000},"extra":true}`
	c.SendLine(reply)
	c.call("complain", args{"text": "a word from the child"})
	harness.Contains(t, s.journal(), strings.Join(fromClient, "\n"), reply)
	harness.Contains(t, c.Stderr(), "a word from the child\n")
	c.expectQuiet()
}

func TestArgumentsPassUnchanged(t *testing.T) {
	s := newSite(t)
	want := []string{"--name", "a,b c", "", "--", "$HOME", "-h"}
	s.command = append(s.command, want...)
	if got := s.connect().call("argv", args{}).Argv; !slices.Equal(got, want) {
		t.Errorf("the child got %q", got)
	}
}

func TestChildAsksDuringItsHandshake(t *testing.T) {
	s := newSite(t)
	s.script(args{"initialize": "ask"})
	answer := func(c client) {
		equal(t, "id", string(c.takeMethod("roots/list").ID), `"early"`)
		c.SendLine(`{"jsonrpc":"2.0","id":"early","result":{"roots":[]}}`)
	}
	c := s.launch()
	id := c.Send("initialize", initializeParams())
	answer(c)
	result[args](t, c.Await(id))
	c.Close()

	c = s.launch()
	c.Initialize("test", "2025-11-25", args{})
	id = c.send("nothing", args{})
	answer(c)
	equal(t, "calls", result[outcome](t, c.Await(id)).Calls, 1)
}

func TestBadMessagesAreRefusedAndTheProxyGoesOn(t *testing.T) {
	s := newSite(t)
	c := s.launch()
	expectError(t, c.Request("tools/list", nil), -32002)
	s.expectStarts(0)
	c.Initialize("test", "2025-11-25", args{})
	expectError(t, c.Request("initialize", initializeParams()), -32600, "already")
	c.SendLine(`{"jsonrpc":"2.0","id":"busy","method":"tools/call","params":{"name":"nothing","arguments":{"silent":true}}}`)
	for line, code := range map[string]int{
		`{"jsonrpc":`: -32700,
		`[1,`:         -32700,
		`{}`:          -32600,
		`7`:           -32600,
		`{"jsonrpc":"1.0","id":1,"method":"ping"}`:            -32600,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:           -32600,
		`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`:          -32600,
		`{"jsonrpc":"2.0","id":"b\u0075sy","method":"tools"}`: -32600,
		`"` + strings.Repeat("x", 16<<20) + `"`:               -32600,
	} {
		c.SendLine(line)
		expectError(t, c.Next(), code)
	}
	c.SendLine("\ufeff" + `{"jsonrpc":"2.0","id":"bom","method":"ping"}` + " \r\n")
	equal(t, "id", string(c.Next().ID), `"bom"`)
	equal(t, "calls", c.call("nothing", args{}).Calls, 2)
	c.SendLine(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"busy"}}`)
}

func TestChildsRubbishNeverReachesTheClient(t *testing.T) {
	c := newSite(t).connect()
	c.call("say", args{"lines": []string{"Server listening, key hunter2", "[info] ready", "[1]", `{"level":"info"}`}})
	id := c.send("say", args{"silent": true, "lines": []string{`{"jsonrpc":"2.0","id":4}`}})
	expectError(t, c.Await(id), -32001, "malformed")
	c.expectQuiet()
	c.Close()
	equal(t, "lines logged", strings.Count(c.Stderr(), "not a JSON-RPC message"), 4)
	equal(t, "log holds the line", strings.Contains(c.Stderr(), "hunter2"), false)
}

func TestPipedScriptIsAnswered(t *testing.T) {
	s := newSite(t)
	stdout, _, status := s.RunWithInput(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"nothing"}}`, s.arguments()...)
	equal(t, "exit status", status, 0)
	harness.Contains(t, stdout, "serverInfo", `"calls": 1`)
	equal(t, "what the child read", s.received(), "initialize notifications/initialized tools/call")
}

func TestBadFlags(t *testing.T) {
	s := newSite(t)
	for complaint, arguments := range map[string][]string{
		"--name":            {"--", "true"},
		`--name "../up"`:    {"--name", "../up", "--", "true"},
		"<command>":         {"--name", "a"},
		"--profile":         {"--name", "a", "--profile", "other", "--", "true"},
		"--idle-seconds":    {"--name", "a", "--idle-seconds", "soon", "--", "true"},
		"--startup-timeout": {"--name", "a", "--startup-timeout", "0", "--", "true"},
		"${folder}":         {"--name", "a", "--state-dir", "${folder}/x", "--", "true"},
	} {
		_, stderr, status := s.Run(append([]string{"proxy"}, arguments...)...)
		if status == 0 {
			t.Errorf("%q was accepted", arguments)
		}
		harness.Contains(t, stderr, complaint)
	}
}

func TestDamagedAnswers(t *testing.T) {
	c := newSite(t).connect()
	answer := func(format string) harness.Message {
		id := c.send("nothing", args{"silent": true})
		c.call("say", args{"lines": []string{fmt.Sprintf(format, id)}})
		return c.Await(id)
	}
	for _, plain := range []string{
		`Loading... {"jsonrpc":"2.0","id":%d,"result":{"pid":7}}`,
		`{"level":"info"} [{x] {"result":{"pid":7},"jsonrpc":"2.0","id":%d}done`,
		`{"jsonrpc":"2.0","id":"%d","result":{"pid":7}}`,
	} {
		equal(t, plain, result[outcome](t, answer(plain)).Pid, 7)
	}
	for _, broken := range []string{
		`{"jsonrpc":"2.0","id":%d,"result":{"mean":NaN}}`,
		`{"result":{"id":1,"text":"} \"","max":-Infinity},"jsonrpc":"2.0","id":"%d"}`,
		`{"jsonrpc":"2.0","id":%d,"result":{"text":"cut sh`,
	} {
		expectError(t, answer(broken), -32001, "malformed answer")
	}
	id := c.send("nothing", args{"silent": true})
	c.call("say", args{"lines": []string{
		fmt.Sprintf(`got {"jsonrpc":"2.0","id":%d,"method":"tools/call"}`, id), fmt.Sprintf(`{"level":"info","id":%d}`, id),
	}})
	c.expectQuiet() // a log of the request is not its answer
	c.Cancel(id)
}

func TestStrayLinesAreCounted(t *testing.T) {
	c := newSite(t).connect()
	c.call("say", args{"lines": slices.Repeat([]string{"noise"}, 20000)})
	c.Close()
	harness.Contains(t, c.Stderr(), "dropped 20000 lines")
	equal(t, "notes", strings.Count(c.Stderr(), "\n"), 12)
}
