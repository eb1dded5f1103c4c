package page

import (
	"io"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

// maxMarkdown is the size past which Markdown is shown as its source.
const maxMarkdown = 256 << 10

var markdown = sync.OnceValues(func() (parser.Parser, html.Renderer) {
	return parser.New(parser.WithExtensions(extension.NewGFMParser())), html.New(
		html.WithExtensions(extension.NewGFMHTMLRenderer()),
		html.WithNodeRenderer(ast.KindRawHTML, html.NodeRendererFunc(tagsAsText)),
		html.WithNodeRenderer(ast.KindHTMLBlock, html.NodeRendererFunc(tagsAsText)),
	)
})

// tagsAsText shows the HTML inside Markdown, which goldmark would drop with all that it says.
func tagsAsText(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkSkipChildren, nil
	}
	var m markup
	switch n := node.(type) {
	case *ast.RawHTML:
		m.text(string(n.Value.Bytes(source)))
	case *ast.HTMLBlock:
		m.leaf("p", string(n.Value.Bytes(source)))
	}
	_, err := io.WriteString(w, m.String())
	return ast.WalkSkipChildren, err
}

func (m *markup) prose(source []byte) {
	if len(source) > maxMarkdown {
		m.pre("", shortened(string(source), maxText))
		return
	}
	p, r := markdown()
	m.open("div", "class", "prose")
	_ = r.Render(m, source, p.Parse(source)) // writing to memory does not fail
	m.close("div")
}
