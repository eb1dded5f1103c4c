package govern_test

import (
	"fmt"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

var (
	elicits  = args{"elicitation": args{}}
	approves = args{"action": "accept", "content": args{"approve": true}}
)

func TestCommandsAnswerOnce(t *testing.T) {
	s := newSite(t)
	c := s.Serve(s.asking(), "--agent=ann")
	call := c.SendCall(args{"code": removeA, "title": "Tidy\nApproved"})
	id := s.awaitRequest()
	harness.Contains(t, s.run(0, "deny"), id, `Agent "ann" wants to delete`, "data/a.txt", `"Tidy\nApproved"`)
	s.run(0, "deny", id)
	harness.Contains(t, c.AwaitCall(call).Expect(t, "failed", "PolicyError").Error.Message, "'careful'", "a person denied it")
	s.run(1, "approve", id)
	s.expectKept(true)

	call = c.SendCall(args{"code": removeA + "; write('data/a.txt', 'kept'); write('again', ''); " + removeA})
	id = s.awaitRequest()
	s.run(0, "approve", id)
	s.AwaitFile("again")
	second := s.awaitRequest()
	s.run(1, "approve", id)
	s.expectKept(true)
	s.run(0, "approve", second)
	c.AwaitCall(call).Expect(t, "completed", "")
	s.expectKept(false)
	harness.Contains(t, c.Stderr(), "amkernel approve "+id)
	lacks(t, c.Stderr(), "a.txt")
}

func TestSilenceDeniesAndTheTimeoutWaits(t *testing.T) {
	s := newSite(t)
	c := s.Serve(s.asking(), "--approval-timeout=3")
	c.Must("import os, amkernel")
	reply := c.Call(args{"code": "try: os.remove('data/a.txt')\nexcept amkernel.PolicyError as e: print(e)", "timeout": 2})
	harness.Contains(t, reply.Expect(t, "completed", "").Stdout, "expired")
	s.expectKept(true)
}

func TestCallerCannotApprove(t *testing.T) {
	s := newSite(t)
	c := s.Serve(s.asking())
	c.Call(args{"code": removeA, "wait": 0}).Expect(t, "running", "")
	id := s.awaitRequest()
	harness.Eventually(t, "the notice names the request", func() bool {
		return strings.Contains(c.Call(args{"code": "", "wait": 0}).Notice(), "amkernel approve "+id)
	})
	if !c.Call(args{"code": "", "approve": id}).IsError {
		t.Error("an argument named approve was taken")
	}
	forged := c.Request("tools/call", args{"name": "python_exec", "arguments": args{"code": ""}, "requestState": id, "inputResponses": args{"approve": approves}})
	harness.Contains(t, forged.Line, "answers no request")
	command := fmt.Sprintf("import subprocess; subprocess.run([%q, 'approve', %q]).returncode", harness.Binary(), id)
	harness.Contains(t, c.Call(args{"code": command, "kernel": "other"}).Stderr, "a cell cannot answer")

	stopped := c.Call(args{"code": "", "interrupt": true})
	if len(stopped.Earlier) != 1 || stopped.Earlier[0].Status != "failed" {
		t.Error(stopped.Line)
	}
	s.run(1, "approve", id)
	s.expectKept(true)
}

func TestKilledServersRequestIsGone(t *testing.T) {
	s := newSite(t)
	c := s.Serve(s.asking())
	c.SendCall(args{"code": removeA})
	id := s.awaitRequest()
	c.Kill()
	s.run(1, "approve", id)
	s.expectKept(true)
}

func takeMethod(c *harness.Client, method string) harness.Message {
	return c.Take(func(m harness.Message) bool { return m.Method == method })
}

func TestElicitation(t *testing.T) {
	s := newSite(t)
	c := s.Start("serve", s.asking())
	c.Initialize("test", "2025-06-18", elicits)
	ask := func() (int, harness.Message) {
		call := c.SendCall(args{"code": removeA})
		return call, takeMethod(c, "elicitation/create")
	}
	for _, refusal := range []args{{"action": "decline"}, {"action": "cancel"}, {"action": "accept", "content": args{}}} {
		call, question := ask()
		harness.Contains(t, question.Line, "a.txt", "careful")
		c.SendJSON(args{"id": question.ID, "result": refusal})
		c.AwaitCall(call).Expect(t, "failed", "PolicyError")
	}

	// A command's answer takes the form down.
	call, _ := ask()
	s.run(0, "deny", s.awaitRequest())
	takeMethod(c, "notifications/cancelled")
	c.AwaitCall(call).Expect(t, "failed", "PolicyError")

	// A client that fails to show the form leaves the request open.
	call, question := ask()
	c.SendJSON(args{"id": question.ID, "error": args{"code": -32603, "message": "no screen"}})
	s.run(0, "deny", s.awaitRequest())
	harness.Contains(t, c.AwaitCall(call).Error.Message, "by command")
	s.expectKept(true)

	// The form outlasts a call that answers `running`.
	c.Call(args{"code": removeA, "wait": 0})
	s.awaitRequest()
	c.Call(args{"code": "", "wait": 1}).Expect(t, "running", "")
	call = c.SendCall(args{"code": ""})
	c.SendJSON(args{"id": takeMethod(c, "elicitation/create").ID, "result": approves})
	c.AwaitCall(call).Expect(t, "completed", "")
	s.expectKept(false)
}

func TestRetryGoesOnWithTheSameCell(t *testing.T) {
	s := newSite(t)
	c := s.Start("serve", s.asking())
	c.UseStateless("test", elicits)
	cell := args{"code": "print('once'); " + removeA + "; 7", "reset": true, "kernel": "k"}
	call := func(more args) (reply harness.Message, state string) {
		more["name"], more["arguments"] = "python_exec", cell
		reply = c.Request("tools/call", more)
		var result struct{ RequestState string }
		decode(t, reply.Result, &result)
		return reply, result.RequestState
	}
	first, state := call(args{})
	harness.Contains(t, first.Line, `"resultType":"input_required"`, `"elicitation/create"`, "a.txt")
	_, state = call(args{"requestState": state}) // no answer: it asks again
	s.expectKept(true)
	last, _ := call(args{"requestState": state, "inputResponses": args{"approve": approves}})
	if done := c.DecodeReply(last); done.Stdout != "once\n" || done.Value() != "7" || done.ExecutionCount != 1 || len(done.Earlier) > 0 {
		t.Error(last.Line)
	}
	s.expectKept(false)

	s.WriteFile("data/a.txt", "kept")
	if replay, _ := call(args{"requestState": state, "inputResponses": args{"approve": approves}}); !c.DecodeReply(replay).IsError {
		t.Error(replay.Line)
	}
	_, state = call(args{})
	s.run(0, "deny", s.awaitRequest())
	late, _ := call(args{"requestState": state, "inputResponses": args{"approve": approves}})
	c.DecodeReply(late).Expect(t, "failed", "PolicyError")
	s.expectKept(true)
}
