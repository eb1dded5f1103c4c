package confedit

import (
	"strings"
	"testing"
)

func addEntry(syntax Syntax, text string) (*Document, error) {
	document, err := Parse(syntax, []byte(text))
	if err == nil {
		err = document.Set("x", "s", "me", "c")
	}
	if err == nil {
		err = document.Set([]any{"a", "b"}, "s", "me", "a")
	}
	return document, err
}

var edits = []struct {
	name          string
	syntax        Syntax
	before, added string
	removed       string // "=" if it is the text before
}{
	{"empty", JSON{}, "", "{\n  \"s\": {\n    \"me\": {\n      'c': 'x',\n      'a': ['a', 'b']\n    }\n  }\n}\n", "{\n  's': {}\n}\n"},
	{"only a comment", JSON{}, "// hi", "// hi\n{\n  's': {\n    'me': {\n      'c': 'x',\n      'a': ['a', 'b']\n    }\n  }\n}\n", "// hi\n{\n  's': {}\n}\n"},
	{"one line", JSON{}, "{'s':{'o':1e999}} // end", "{'s':{'o':1e999, 'me': {'c': 'x', 'a': ['a', 'b']}}} // end", "="},
	{"mark, CRLF, tabs, comments", JSON{}, "\ufeff{\r\n\t's': {\r\n\t\t'o': 1 // why\r\n\t\t/* } */\r\n\t}\r\n}",
		"\ufeff{\r\n\t's': {\r\n\t\t'o': 1, // why\r\n\t\t/* } */\r\n\t\t'me': {\r\n\t\t\t'c': 'x',\r\n\t\t\t'a': ['a', 'b']\r\n\t\t}\r\n\t}\r\n}", "="},
	{"trailing commas", JSON{}, "{\n 's': {\n  'o': 1,\n },\n}", "{\n 's': {\n  'o': 1,\n  'me': {\n   'c': 'x',\n   'a': ['a', 'b']\n  },\n },\n}", "="},
	{"a commented-out server", JSON{}, "{\n 's': {\n  // 'o': 1\n }\n}", "{\n 's': {\n  // 'o': 1\n  'me': {\n   'c': 'x',\n   'a': ['a', 'b']\n  }\n }\n}", "="},
	{"null", JSON{}, "{'s':null}", "{'s':{'me': {'c': 'x', 'a': ['a', 'b']}}}", "{'s':{}}"},
	{"update", JSON{}, "{'s':{'me':{'c':/*k*/'old','env':{}}, 'o':1}}", "{'s':{'me':{'c':/*k*/'x','env':{}, 'a': ['a', 'b']}, 'o':1}}", "{'s':{'o':1}}"},
	{"named twice", JSON{}, "{'s':{'me':1,'o':2,'me':{}}}", "{'s':{'me':1,'o':2,'me':{'c': 'x', 'a': ['a', 'b']}}}", "{'s':{'o':2}}"},

	{"empty", TOML{}, "", "[s.me]\nc = 'x'\na = ['a', 'b']\n", "="},
	{"CRLF", TOML{}, "n = nan\r\n[s.o] # why\r\n", "n = nan\r\n[s.o] # why\r\n\r\n[s.me]\r\nc = 'x'\r\na = ['a', 'b']\r\n", "="},
	{"no last line end", TOML{}, "k = 1", "k = 1\n\n[s.me]\nc = 'x'\na = ['a', 'b']", "="},
	{"a header in a string", TOML{}, "k = '''\n[s.me]\n'''\n", "k = '''\n[s.me]\n'''\n\n[s.me]\nc = 'x'\na = ['a', 'b']\n", "="},
	{"update", TOML{}, "[ s . 'me' ]\n  a = [\n'z',\n] # why\n\n[s.me.env]\nK = 'v'\n\n# next\n[t]\n",
		"[ s . 'me' ]\n  a = ['a', 'b'] # why\n  c = 'x'\n\n[s.me.env]\nK = 'v'\n\n# next\n[t]\n", "  # why\n\n# next\n[t]\n"},
	{"dotted", TOML{}, "[s]\nme.c = 'old'\no.c = 1\n", "[s]\nme.c = 'x'\nme.a = ['a', 'b']\no.c = 1\n", "[s]\no.c = 1\n"},
	{"inline entry", TOML{}, "[s]\nme = { c = 'old' }\n", "[s]\nme = { c = 'x', a = ['a', 'b'] }\n", "[s]\n"},
	{"inline servers", TOML{}, "s = { o = { c = 1 } }\n", "s = { me.c = 'x', me.a = ['a', 'b'], o = { c = 1 } }\n", "="},
	{"empty inline servers", TOML{}, "s = {}\n", "s = {me.c = 'x', me.a = ['a', 'b']}\n", "="},
}

// quoted lets the table above use ' for ".
func quoted(text string) string { return strings.ReplaceAll(text, "'", `"`) }

func TestEditsTouchNothingElse(t *testing.T) {
	for _, c := range edits {
		t.Run(c.name, func(t *testing.T) {
			document, err := addEntry(c.syntax, quoted(c.before))
			if err != nil {
				t.Fatal(err)
			}
			if got := string(document.Bytes()); got != quoted(c.added) {
				t.Fatalf("after adding:\n got %q\nwant %q", got, quoted(c.added))
			}
			if c.removed == "=" {
				c.removed = c.before
			}
			if err := document.Remove("s", "me"); err != nil || string(document.Bytes()) != quoted(c.removed) {
				t.Fatalf("after removing (%v):\n got %q\nwant %q", err, document.Bytes(), quoted(c.removed))
			}
		})
	}
}

func TestRefusalsNameTheLine(t *testing.T) {
	for _, c := range []struct {
		syntax     Syntax
		text, says string
	}{
		{JSON{}, "{\n'a': 1\n'b': 2}", "line 3"},
		{JSON{}, "\n[]", "line 2: the settings must be an object"},
		{JSON{}, "{\n's': [1]}", "line 2: s must be an object"},
		{JSON{}, "\xff\xfe{\x00}\x00", "UTF-16"},
		{JSON{}, "{'a':" + strings.Repeat("[", 1<<20), "line 1: nested more than"},
		{TOML{}, "a = 1\nb = \n", "line 2"},
		{TOML{}, "[a]\n\n[a]\n", "line 3"},
		{TOML{}, "\n[[s]]\n", "line 2: s must be a table"},
		{TOML{}, "a = " + strings.Repeat("[", 1<<24), "line 1"},
	} {
		if _, err := addEntry(c.syntax, quoted(c.text)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.says)
		}
	}
}

// FuzzEdit holds that any text goes into any file that has no settings of ours yet, and comes out again.
func FuzzEdit(f *testing.F) {
	for _, c := range edits {
		f.Add(c.syntax == TOML{}, quoted(c.before), "C:\\a \"b\"\n\x7f\u2028<é>")
	}
	f.Fuzz(func(t *testing.T, isTOML bool, text, value string) {
		var syntax Syntax = JSON{}
		if isTOML {
			syntax = TOML{}
		}
		document, err := Parse(syntax, []byte(text))
		if err != nil {
			return
		}
		value = strings.ToValidUTF8(value, "")
		if err := document.Set(value, "s", "me", "c"); err != nil {
			if _, taken := document.Get("s"); !taken {
				t.Fatal(err)
			}
			return
		}
		again, err := Parse(syntax, document.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := again.Get("s", "me", "c"); got != value {
			t.Fatalf("read back %q", got)
		}
		if err := again.Remove("s", "me"); err != nil {
			t.Fatal(err)
		}
	})
}
