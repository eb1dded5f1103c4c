// Package chat offers a cell's rich output as an MCP App, to the clients that negotiate that extension.
package chat

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/history"
	"amkernel/internal/mcp/server"
	"amkernel/internal/output/record"
	"amkernel/internal/view/page"
)

const (
	extension    = "io.modelcontextprotocol/ui"
	documentType = "text/html;profile=mcp-app"
	documentURI  = "ui://amkernel/view.html"
	cellPrefix   = "ui://amkernel/cell/" // then CELL/SUM/PART, where the sum of the markup is "markup"

	// partBytes stays, in base64, under the 1 MiB that Claude Desktop allows a result.
	partBytes = 600 << 10
)

// An App shows the cells of this server.
type App struct{ Store *history.Store }

func negotiated(request mcp.Request) bool {
	asker, ok := request.(interface {
		ClientCapabilities() *mcp.ClientCapabilities
	})
	if !ok || asker.ClientCapabilities() == nil {
		return false
	}
	settings, _ := asker.ClientCapabilities().Extensions[extension].(map[string]any)
	types, _ := settings["mimeTypes"].([]any)
	return slices.Contains(types, any(documentType))
}

// Extend is a server's extension. A client that did not negotiate sees no difference but the capability.
func (a App) Extend(session *server.Session) {
	session.Capabilities.AddExtension(extension, map[string]any{})
	session.MCP.AddResource(&mcp.Resource{URI: documentURI, Name: "view", Title: "A cell's output", MIMEType: documentType}, readDocument)
	session.MCP.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: cellPrefix + "{cell}/{sum}/{part}", Name: "view-part"}, a.readPart)
	session.MCP.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			answer, err := next(ctx, method, request)
			if err == nil {
				suit(answer, negotiated(request))
			}
			return answer, err
		}
	})
}

func suit(answer mcp.Result, negotiated bool) {
	switch list := answer.(type) {
	case *mcp.ListToolsResult:
		if !negotiated {
			return
		}
		for _, tool := range list.Tools {
			if tool.Meta == nil {
				tool.Meta = mcp.Meta{}
			}
			// Without the visibility, the view could run cells.
			tool.Meta["ui"] = map[string]any{"resourceUri": documentURI, "visibility": []string{"model"}}
		}
	case *mcp.ListResourcesResult:
		list.Resources = slices.DeleteFunc(list.Resources, func(r *mcp.Resource) bool { return r.URI == documentURI && !negotiated })
	case *mcp.ListResourceTemplatesResult: // the parts are for the view, not for a model
		list.ResourceTemplates = slices.DeleteFunc(list.ResourceTemplates, func(t *mcp.ResourceTemplate) bool {
			return strings.HasPrefix(t.URITemplate, cellPrefix)
		})
	}
}

// Amend names the cell in the result's text, which is all that some hosts pass on to the view.
func (a App) Amend(request *mcp.CallToolRequest, id string, answer *mcp.CallToolResult) {
	if !negotiated(request) {
		return
	}
	if cell, ok := a.cell(id); ok && page.HasRichOutput(cell) {
		answer.Content = append(answer.Content, &mcp.TextContent{Text: "[view " + id + "]"})
	}
}

// cell finds those of earlier servers too, for a chat that is opened again. A sandbox's own history is all that its client may read.
func (a App) cell(id string) (*record.Record, bool) {
	entry, ok := a.Store.Entry(id)
	if !ok || a.Store.Terms.Sandbox != "" && !entry.Session().Own() {
		return nil, false
	}
	cell := entry.Cell().Whole()
	return &cell, true
}

func readDocument(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{
		URI: documentURI, MIMEType: documentType, Text: page.App(), Meta: mcp.Meta{"ui": map[string]any{"prefersBorder": false}},
	}}}, nil
}

func (a App) readPart(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	uri := request.Params.URI
	id, rest, _ := strings.Cut(strings.TrimPrefix(uri, cellPrefix), "/")
	sum, number, _ := strings.Cut(rest, "/")
	data, ok := a.content(id, sum)
	part, err := strconv.Atoi(number)
	if !ok || err != nil || part < 0 || part > len(data)/partBytes {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	data = data[part*partBytes:]
	text, err := json.Marshal(map[string]any{"data": append([]byte{}, data[:min(len(data), partBytes)]...), "more": len(data) > partBytes})
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "application/json", Text: string(text)}}}, err
}

func (a App) content(id, sum string) ([]byte, bool) {
	cell, ok := a.cell(id)
	switch {
	case !ok:
		return nil, false
	case sum == "markup":
		return []byte(page.RichOutput(cell)), true
	}
	return page.Blob(cell, sum)
}
