package settings

import (
	"regexp"
	"testing"
)

func FuzzConfigFile(f *testing.F) {
	f.Add("# a comment\r\ncwd = 'C:\\work'\nallow_read = [\"a\", 1]\n\"wait\" = 0.5")
	f.Add("[serve]\ncwd.x = 1\n[[a]]")
	f.Add("cwd = 1\ncwd = 2")
	startsWithLine := regexp.MustCompile(`^[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := parse([]byte(text), func(name string) bool { return name != "colour" })
		if err != nil && !startsWithLine.MatchString(err.Error()) {
			t.Fatalf("no line in %q", err)
		}
		for _, e := range entries {
			_, isText := e.value.(string)
			if _, isList := e.value.([]any); !isText && !isList {
				t.Fatalf("%q gave %#v", text, e)
			}
		}
	})
}
