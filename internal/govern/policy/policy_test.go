package policy

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const sample = "../../../testdata/formats/policy-1.toml"

func TestSampleOpens(t *testing.T) {
	policy, err := Load(sample)
	if err != nil {
		t.Fatal(err)
	}
	want := Rule{"keep the data", []Operation{Write, Delete}, []string{"data/**", "**/*.{db,sqlite}"}, Deny}
	if len(policy.Rules) != 5 || !reflect.DeepEqual(policy.Rules[1], want) || !policy.Asks() {
		t.Errorf("got %v", policy.Rules)
	}
}

func TestWindowsEncodings(t *testing.T) {
	const text = "[[rule]]\r\nname = 'é'\r\non = 'read'\r\naction = 'deny'\r\n"
	utf16 := []byte{0xFF, 0xFE}
	for _, r := range text {
		utf16 = append(utf16, byte(r), 0)
	}
	for _, data := range [][]byte{[]byte("\uFEFF" + text), utf16} {
		path := filepath.Join(t.TempDir(), "policy.toml")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if policy, err := Load(path); err != nil || policy.Rules[0].Name != "é" {
			t.Errorf("%q: %v, %v", data[:4], policy, err)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const good = "[[rule]]\nname = 'a'\non = 'read'\naction = 'deny'\n"
	for _, c := range []struct {
		text string
		line int
		says string
	}{
		{good + "[[rule]]\nname = 'b\n", 6, "not valid TOML"},
		{good + "action = 'ask'\n", 5, "not valid TOML"},
		{good + "\n[[rule]]\nname = 'b'\non = 'erase'\n", 8, `"erase" is not one of read, write`},
		{good + "[[rule]]\nname = 'b'\non = 'read'\naction = 'block'\n", 8, "allow, ask, deny"},
		{good + "[[rule]]\nname = 'b'\non = 'read'\n", 5, `lacks the key "action"`},
		{good + good, 6, "also named"},
		{good + "matches = 'x'\n", 5, `unknown key "matches"`},
		{good + "match =\u00a0'x'\n", 5, "no-break space"},
		{good + "match = []\n", 5, "empty"},
		{good + "match = [3]\n", 5, "quoted string"},
		{good + "match = 'a[bc'\n", 5, "never closed"},
		{good + "match = '[z-a]'\n", 5, "backwards"},
		{good + "match = '!data'\n", 5, "negated"},
		{good + "match = '$HOME/x'\n", 5, "not expanded"},
		{good + "match = \"data\\new\"\n", 5, "control character"},
		{good + "match = '" + strings.Repeat("{a,b}", 20) + "'\n", 5, "choices"},
		{good + "match = '" + strings.Repeat("*a", 9) + "'\n", 5, "wildcards"},
		{"[[rule]]\nname = 'a'\non = 'connect'\nmatch = 'https://example.com'\naction = 'deny'", 4, "not as a URL"},
		{"# rules\n[[rules]]\nname = 'a'\n", 2, `unknown key "rules"`},
		{"\n[rule]\nname = 'a'\n", 2, "double brackets"},
		{"\nrule = [{name = 'a'}]\n", 2, "lacks"},
		{"version = 2\n", 1, "version = 1"},
	} {
		_, err := Parse([]byte(c.text))
		if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Line != c.line || !strings.Contains(mistake.Message, c.says) {
			t.Errorf("%q: got %v, want line %d: %s", c.text, err, c.line, c.says)
		}
	}
}

func TestGlobs(t *testing.T) {
	if filepath.Separator != '/' {
		t.Skip("the targets are Unix paths")
	}
	t.Setenv("HOME", "/no/home")
	for _, c := range []struct {
		on           Operation
		glob         string
		hits, misses string // separated by |
	}{
		{Read, "data/**", "/w[1]/data|/w[1]/data/a/b", "/w[1]/database|/w1/data/a|/data/a"},
		{Read, "./data/", "/w[1]/data|/w[1]/data/a", "/w[1]/x/data"},
		{Read, `data\raw`, "/w[1]/data/raw/a", "/w[1]/data"},
		{Read, "*.{csv,tsv}", "/w[1]/a.csv|/w[1]/.b.tsv", "/w[1]/sub/a.csv|/w[1]/acsv"},
		{Read, "**/*.csv", "/w[1]/a.csv|/w[1]/s/t/a.csv", "/a.csv"},
		{Read, "**.csv", "/w[1]/a.csv|/w[1]/s/a.csv", "/a.csv"},
		{Read, "run[!0-4]?", "/w[1]/run5a", "/w[1]/run4a|/w[1]/run/a"},
		{Read, "../up", "/up/a", "/w[1]/up"},
		{Read, "~/.ssh", "/no/home/.ssh/key", "/w[1]/~/.ssh"},
		{Read, "/", "/|/etc/hosts", "etc"},
		{Connect, "Example.com", "example.com:443", "www.example.com:443|example.com.au:1"},
		{Connect, "*.example.com:443", "a.b.example.com:443", "a.example.com:4430"},
		{Connect, "::1", "[::1]:80", "[::11]:80"},
		{Connect, "[::1]:80", "[::1]:80", "[::1]:81"},
		{Connect, "unix:run", "unix:/w[1]/run/a.sock", "run:80"},
		{Spawn, "git\u00a0 push", "git push|git push origin", "git pull|git pushed"},
		{Spawn, "git *", "git|git log", "gitk"},
		{Spawn, "*sh", "bash -c x", "git push"},
		{Spawn, "./deploy.sh", "/w[1]/deploy.sh now", "deploy.sh"},
		{Import, "urllib", "urllib|urllib.request", "urllib3"},
	} {
		pattern, err := translate(c.on, c.glob, "/w[1]")
		if err != nil {
			t.Fatal(c.glob, err)
		}
		matcher := regexp.MustCompile("^(?:" + pattern + ")$")
		for want, targets := range map[bool]string{true: c.hits, false: c.misses} {
			for target := range strings.SplitSeq(targets, "|") {
				if matcher.MatchString(target) != want {
					t.Errorf("%s %q on %q: want %v from %s", c.on, c.glob, target, want, pattern)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	text, err := os.ReadFile(sample)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text)
	f.Add([]byte("rule = [{name='a', on=['connect','spawn'], match='[^a-]{x,{y,}}', action='ask'}]"))
	f.Add([]byte("[[rule]]\n[rule.'']\nx.y = 1"))
	f.Fuzz(func(t *testing.T, text []byte) {
		policy, err := Parse(text)
		if err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Line < 1 {
				t.Fatalf("no line in %v", err)
			}
			return
		}
		for _, rule := range policy.Compile("/w").Rules {
			if _, err := regexp.Compile(rule.Pattern); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestListInOneStringIsWarnedOf(t *testing.T) {
	for match, want := range map[string]string{
		`"data/*.csv, data/*.txt"`: `match = ["data/*.csv", "data/*.txt"]`,
		`["a;*.{b,c}", "d"]`:       `match = ["a", "*.{b,c}", "d"]`,
		`"*.csv *.txt"`:            `match = ["*.csv", "*.txt"]`,
		`"*.{csv,txt}"`:            "",
		`"my data/[a,b]*"`:         "",
	} {
		policy, err := Parse([]byte("[[rule]]\nname = 'r'\non = 'read'\naction = 'deny'\nmatch = " + match))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(policy.Warnings(), "\n"); !strings.HasSuffix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", match, got, want)
		}
	}
}

func TestJudgeOfCallsToServers(t *testing.T) {
	policy := &Policy{Rules: []Rule{
		{"reads", []Operation{MCP}, []string{"db/{get,list}_*"}, Allow},
		{"files", []Operation{Read}, nil, Deny},
		{"db", []Operation{MCP}, []string{"db", "*/delete_*"}, Deny},
	}}
	judge, err := policy.Judge(MCP)
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[string]string{"db/get_row": "reads", "db/drop": "db", "db/a\nb": "db", "io.x/y/delete_all": "db", "db2/drop": ""} {
		if rule, _ := judge.Rule(target); rule.Name != want {
			t.Errorf("%q met rule %q, not %q", target, rule.Name, want)
		}
	}
}
