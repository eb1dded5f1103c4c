package govern_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func (s site) logPath() string { return filepath.Join(s.data, "audit", "log.jsonl") }

func TestNothingIsWrittenUntilUsed(t *testing.T) {
	s := newSite(t)
	audited := s.Serve("--audit", s.asking())
	harness.Contains(t, audited.Request("tools/list", nil).Line, "audit log")
	plain := s.Serve("--keep", "nothing", "--checkpoint", "off", s.asking())
	plain.Equal("import amkernel; 'k' in amkernel.memory, dict(amkernel.memory)", "[false,{}]")
	if _, err := os.Stat(s.data); err == nil {
		t.Error("the data directory was made")
	}
	harness.Contains(t, s.run(1, "audit", "show"), "--audit")
}

func TestRecords(t *testing.T) {
	s := newSite(t)
	policy := s.policy(rule("keep", "delete", "data", "deny"), rule("echo", "spawn", "", "allow"))
	ann, bob := s.Serve("--audit", "--agent=ann", policy), s.Serve("--audit-code", "--agent=bob", policy)
	const code = `import subprocess, sys; subprocess.run([sys.executable, "-c", "open(1, 'wb').write(b'hush\\n')"])`
	ann.Call(args{"code": code, "title": "Greet\n9 forged", "kernel": "k"})
	ann.Exec(removeA)
	ann.Exec(removeA)
	bob.Exec("print('open')\n" + removeA)
	bob.Exec("os._exit(3)")

	stdout, stderr := sha256.Sum256([]byte("hush\n")), sha256.Sum256(nil)
	lines := strings.Split(s.run(0, "audit", "show", "--json", "--agent=ann"), "\n")
	harness.Contains(t, lines[0], `"cell_start"`, `"kernel":"k"`, `"title":"Greet\n9 forged"`, fmt.Sprintf(`"codeSha256":"%x"`, sha256.Sum256([]byte(code))))
	harness.Contains(t, lines[1], `"status":"allowed"`, `"rule":"echo"`, `"execution":1`)
	harness.Contains(t, lines[2], `"status":"completed"`, fmt.Sprintf(`"outputSha256":"%x"`, sha256.Sum256(append(stdout[:], stderr[:]...))))
	lacks(t, s.ReadFile(s.logPath()), "hush")
	harness.Contains(t, s.ReadFile(s.logPath()), "print('open')", `"status":"kernel_killed"`)

	all := s.run(0, "audit", "show", "--since=1h")
	harness.Contains(t, all, "denials: ann 2\ndenials: bob 1\n")
	lacks(t, all, "\n9 forged")
	lacks(t, s.run(0, "audit", "show", "--kind=policy", "--agent=bob"), "cell_", "ann ")
	lacks(t, s.run(0, "audit", "show", "--until=1h"), "agent=")

	own := string(ann.ReadResource("audit://ann/log").Bytes())
	harness.Contains(t, own, `"rule":"keep"`)
	lacks(t, own, `"bob"`)
	expectInvalid(t, ann.Request("resources/read", args{"uri": "audit://bob/log"}), "only its own")
}

func TestVerify(t *testing.T) {
	s := newSite(t)
	servers := []*harness.Client{s.Serve("--audit"), s.Serve("--audit"), s.Serve("--audit")}
	for range 10 {
		for _, c := range servers {
			c.SendCall(args{"code": "1"})
		}
	}
	for _, c := range servers {
		c.Must("2")
	}
	report := s.run(0, "audit", "verify")
	harness.Contains(t, report, "ok: 66 records")
	_, head, _ := strings.Cut(strings.TrimSpace(report), "head: ")
	key, log := strings.TrimSpace(s.run(0, "audit", "key")), s.ReadFile(s.logPath())

	// Another party needs only the file, the key and the head.
	l := strings.SplitAfter(log, "\n")
	verifyCopy := func(status int, text string) string {
		return s.run(status, "audit", "verify", s.WriteFile("copy", text), "--data-dir=elsewhere", "--public-key", key, "--head", head)
	}
	verifyCopy(0, log)
	harness.Contains(t, verifyCopy(1, l[0]+strings.Replace(l[1], "default", "another", 1)), "record 2 is changed")
	harness.Contains(t, verifyCopy(1, l[0]+l[2]), "record 2 is missing")
	harness.Contains(t, verifyCopy(1, l[0]+l[2]+l[1]), "record 2 is reordered")
	harness.Contains(t, verifyCopy(1, strings.Join(l[:65], "")), "record 66 is missing")

	s.WriteFile(s.logPath(), log+l[0][:80])
	harness.Contains(t, s.run(0, "audit", "verify"), "torn")
	servers[0].Must("3")
	harness.Contains(t, s.run(0, "audit", "verify", "--head", head), "ok: 69 records", "record 66")
}

func TestWhatCannotBeRecordedDoesNotHappen(t *testing.T) {
	s := newSite(t)
	c := s.Serve("--audit", s.policy(rule("fine", "delete", "data", "allow")))
	// A folder in the log's place stops root too.
	block := fmt.Sprintf("import os; os.rename(%[1]q, 'moved'); os.mkdir(%[1]q); ", s.logPath())
	reply := c.Exec(block+removeA).Expect(t, "failed", "PolicyError")
	harness.Contains(t, reply.Error.Message, "cannot write the audit log")
	harness.Contains(t, reply.Notice(), "not on record")
	harness.Contains(t, c.Exec(removeA).Text(), "did not run", "cannot write the audit log")
	s.expectKept(true)
	if err := os.Remove(s.logPath()); err != nil {
		t.Fatal(err)
	}
	c.Must(removeA)
	s.expectKept(false)
}
