package govern_test

import (
	"fmt"
	"os/exec"
	"testing"

	"amkernel/internal/dev/harness"
)

func needSandbox(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		t.Skip("bubblewrap is not installed")
	}
}

// docs/security.md promises these under the sandbox, and warns that they do not hold without it.
func TestOnlyTheSandboxKeepsACellFromOurFiles(t *testing.T) {
	needSandbox(t)
	for mode, reaches := range map[string]bool{"workspace": false, "off": true} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t)
			c := withMemory(s.Serve("--sandbox="+mode, "--audit", s.asking()))
			c.Equal("memory['k'] = 1; memory['k']", "1")
			asking := c.SendCall(args{"code": removeA, "kernel": "asker"})
			id := s.awaitRequest()
			c.Must(fmt.Sprintf("import os; data, id = %q, %q", s.data, id))
			for _, code := range []string{
				"assert open(f'{data}/audit/key.pem').read()",
				"open(f'{data}/audit/log.jsonl', 'r+').close()",
				"assert os.listdir(f'{data}/memory')",
				"open('policy.toml', 'a').write('# changed')",
				"os.rename(f'{data}/approvals/{id}.pending', f'{data}/approvals/{id}.approved')",
			} {
				if reply := c.Exec(code); (reply.Status == "completed") != reaches {
					t.Errorf("%s: %s %s", code, reply.Status, reply.Error.Message)
				}
			}
			if !reaches {
				lacks(t, s.ReadFile("policy.toml"), "changed")
				s.run(0, "deny", id)
			}
			c.AwaitCall(asking)
			s.expectKept(!reaches)
			harness.Contains(t, s.run(0, "audit", "verify"), "ok")
		})
	}
}

func TestDescriptionHasRoomForEveryGuard(t *testing.T) {
	needSandbox(t)
	s := newSite(t)
	c := s.Serve("--sandbox=read-only", "--allow-write=data", "--allow-net", "--max-memory=1000MB", "--audit", s.asking())
	harness.Contains(t, c.Request("tools/list", nil).Line, "sandboxed", "Memory limit", "a person's approval.", "audit log.")
	harness.Contains(t, c.Request("prompts/get", args{"name": "governed_agent", "arguments": args{"agent_id": "a"}}).Line, "sandboxed")
}
