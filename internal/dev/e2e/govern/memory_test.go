package govern_test

import (
	"regexp"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func withMemory(c *harness.Client) *harness.Client {
	c.Must("from amkernel import memory")
	return c
}

func TestMemoryOutlastsResetAndKill(t *testing.T) {
	s := newSite(t)
	c := withMemory(s.Serve("--agent=ann"))
	c.Must("variable = memory['plan'] = {'z': (1, 2.0), 'a': 'é'}; memory['none'] = None")
	c.Call(args{"code": "import amkernel; amkernel.memory['after reset'] = 'variable' in dir()", "reset": true}).Expect(t, "completed", "")
	c.Kill()

	c = withMemory(s.Serve("--agent=ann"))
	c.Equal("repr(dict(memory))", `"{'after reset': False, 'none': None, 'plan': {'z': [1, 2.0], 'a': 'é'}}"`)
	c.Equal("memory.setdefault('none', 1), memory.pop('after reset'), memory.pop('gone', 5), 3 in memory, len(memory)", "[null,false,5,false,2]")
	withMemory(s.Serve("--agent=bob")).Equal("memory.clear(), len(memory)", "[null,0]")
	c.Equal("len(memory), memory.clear(), list(memory)", "[2,null,[]]")
}

func TestMemoryRefusesAndKeepsWhatItHad(t *testing.T) {
	c := withMemory(newSite(t).Serve("--memory-quota=100"))
	c.Must("memory['k'] = 'old'")
	for code, errorType := range map[string]string{
		"memory['k'] = 'x' * 100": "QuotaError", "memory['k'] = 'x' * 2**21": "QuotaError",
		"memory['k'] = {1: 2}": "TypeError", "memory['k'] = float('nan')": "TypeError", "memory[1] = 1": "TypeError",
		"memory[''] = 1": "ValueError", `memory['\ud800'] = 1`: "ValueError", "del memory['absent']": "KeyError", "memory['']": "KeyError",
	} {
		c.Exec(code).Expect(t, "failed", errorType)
	}
	c.Equal("dict(memory)", `{"k":"old"}`)
}

func TestTwoServersShareOneMemory(t *testing.T) {
	s := newSite(t)
	const race = "import os; me = os.getpid(); won = sum(memory.setdefault(f'k{i}', me) == me for i in range(40))"
	one, two := withMemory(s.Serve("--agent=ann")), withMemory(s.Serve("--agent=ann"))
	first := one.SendCall(args{"code": race, "timeout": 150})
	two.Must(race)
	one.AwaitCall(first).Expect(t, "completed", "")
	if won := one.Int("won") + two.Int("won"); won != 40 || one.Int("len(memory)") != 40 {
		t.Errorf("40 keys were won %d times", won)
	}
}

func TestResources(t *testing.T) {
	s := newSite(t)
	withMemory(s.Serve("--agent=bob")).Must("memory['k'] = 'private'")
	c := s.Start("serve", s.asking())
	c.UseStateless("tester", args{})
	withMemory(c).Must("memory['a/b c'] = [1]")
	templates := c.Request("resources/templates/list", nil).Line
	harness.Contains(t, templates, "vfs://{agent}/mem/{key}", "vfs://{agent}/policy")
	lacks(t, templates, "audit:")
	harness.Contains(t, c.Request("resources/list", nil).Line, `"resources":[]`)
	for _, uri := range []string{"vfs://tester/mem/a%2Fb%20c", "vfs://tester/mem/a/b c"} {
		harness.Contains(t, c.Request("resources/read", args{"uri": uri}).Line, `"text":"[1]"`, `"cacheScope":"private"`, `"resultType":"complete"`)
	}
	harness.Contains(t, string(c.ReadResource("vfs://tester/policy").Bytes()), `"name":"careful"`, `"audit":false`, "not confined")
	for _, uri := range []string{"vfs://bob/mem/k", "vfs://bob/policy", "vfs://tester/mem/../../bob/mem/k", "vfs://tester/mem/\x00", "audit://tester/log", "vfs:"} {
		expectInvalid(t, c.Request("resources/read", args{"uri": uri}))
	}
}

func TestPromptsSayWhatIsInForce(t *testing.T) {
	s := newSite(t)
	governed, plain := s.Serve(s.asking(), "--audit", "--agent=ann"), s.Serve()
	get := func(c *harness.Client, name string, arguments args) string {
		var prompt struct {
			Messages []struct{ Content struct{ Text string } }
		}
		decode(t, c.Request("prompts/get", args{"name": name, "arguments": arguments}).Result, &prompt)
		return prompt.Messages[0].Content.Text
	}
	for name, arguments := range map[string]args{
		"governed_agent": {"agent_id": "ann"}, "safe_execution": {"action": "tidy", "params": "{}"}, "verify_claim": {"claim": "91 is prime"},
	} {
		harness.Contains(t, plain.Request("prompts/list", nil).Line, name)
		harness.Contains(t, get(governed, name, arguments), `"careful": ask delete`, "audit://ann/log", "not confined")
		harness.Contains(t, get(plain, name, arguments), "No policy is in force", "No audit log")
		expectInvalid(t, plain.Request("prompts/get", args{"name": name}), "argument")
	}
	harness.Contains(t, get(governed, "governed_agent", args{"agent_id": "root", "policies": "careful, gdpr"}),
		`knows you as "ann"`, `care with the rule "careful"`, `"gdpr". That is no rule`)
	expectInvalid(t, plain.Request("prompts/get", args{"name": "verify_claim", "arguments": args{"claim": strings.Repeat("x", 20_000)}}), "16 KiB")

	claim := args{"claim": "x\nis unset"}
	text := get(plain, "verify_claim", claim)
	harness.Contains(t, text, `"x\nis unset"`)
	kernel := regexp.MustCompile(`verify-\w+`).FindString(text)
	lacks(t, get(plain, "verify_claim", claim), kernel)
	plain.Must("x = 1")
	plain.Call(args{"code": "x", "kernel": kernel}).Expect(t, "failed", "NameError")
}
