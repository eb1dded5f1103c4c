package page

import (
	"html"
	"regexp"
	"testing"
)

func TestHighlighting(t *testing.T) {
	span := regexp.MustCompile(`(?s)<span class="(\w+)">(.*?)</span>`)
	for code, want := range map[string]string{
		"if x1: café(1e-3, None) # it's": "keyword<if> x1: call<café>(literal<1e-3>, literal<None>) comment<# it's>",
		"%time a % b\n  !ls\n  != iffy":  "keyword<%time> a % b\nkeyword<  !>ls\n  != iffy",
		`rb'a\'#' + "open` + "\nx":       `string<rb'a\'#'> + string<"open>` + "\nx",
		"'''a\n'b''' or \"\"\"open\nx":   "string<'''a\n'b'''> keyword<or> string<\"\"\"open\nx>",
	} {
		var m markup
		m.highlighted(code)
		if got := html.UnescapeString(span.ReplaceAllString(m.String(), "$1<$2>")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
