package page

import (
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// maxHighlighted is the size past which code is shown plain: it is data by then.
const maxHighlighted = 32 << 10

// python is our own short grammar, which also knows magics. Chroma's collection would add 14 ms to every start.
var python = sync.OnceValue(func() chroma.Lexer {
	keywords := chroma.Words("", `\b`, strings.Fields(`and as assert async await break class continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)...)
	return chroma.MustNewLexer(&chroma.Config{Name: "cell"}, func() chroma.Rules {
		return chroma.Rules{"root": {
			{Pattern: `^[ \t]*(?:%%?[a-z]\w*|!(?!=))`, Type: chroma.Keyword},
			{Pattern: `[ \t,:=()\[\]{}+*/<>-]+|\n`, Type: chroma.Text},
			{Pattern: `[rRbBfFtTuU]{0,2}(?:("""|''')(?:\\[\s\S]?|[\s\S])*?(?:\1|\z)|(["'])(?:\\[\s\S]?|.)*?(?:\2|$))`, Type: chroma.String},
			{Pattern: keywords, Type: chroma.Keyword},
			{Pattern: `(?:True|False|None)\b|\.?\d(?:[eE][-+]|[\w.])*`, Type: chroma.Number},
			{Pattern: `(?>\w+)(?=\()`, Type: chroma.NameFunction},
			{Pattern: `#.*`, Type: chroma.Comment},
			{Pattern: `\w+|.`, Type: chroma.Text},
		}}
	})
})

func tokenClass(kind chroma.TokenType) string {
	switch kind {
	case chroma.Keyword:
		return "keyword"
	case chroma.String:
		return "string"
	case chroma.Number:
		return "literal"
	case chroma.NameFunction:
		return "call"
	case chroma.Comment:
		return "comment"
	}
	return ""
}

func (m *markup) highlighted(code string) {
	if len(code) > maxHighlighted {
		m.text(code)
		return
	}
	tokens, err := python().Tokenise(&chroma.TokeniseOptions{State: "root"}, code)
	if err != nil {
		m.text(code)
		return
	}
	for token := tokens(); token != chroma.EOF; token = tokens() {
		if class := tokenClass(token.Type); class != "" {
			m.leaf("span", token.Value, "class", class)
		} else {
			m.text(token.Value)
		}
	}
}

func (m *markup) code(code string, open bool) {
	code = strings.Trim(code, "\r\n")
	first, _, _ := strings.Cut(strings.TrimSpace(code), "\n")
	m.open("details", "class", "code", "open", when(open, "open"))
	m.WriteString("<summary>Code")
	m.leaf("code", shortened(first, 120))
	m.WriteString("</summary><pre>")
	m.highlighted(code)
	m.close("pre", "details")
}

func shortened(text string, most int) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
