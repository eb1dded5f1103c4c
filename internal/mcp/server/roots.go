//nolint:staticcheck // Revision 2026-07-28 deprecates roots, but clients still name their project by them.
package server

import (
	"context"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/system/files"
)

const (
	// rootsPatience keeps a client that offers roots and never lists them from holding up its first cell.
	rootsPatience = 3 * time.Second

	// rootsRequest names our input request, and is the state that the client's retry gives back.
	rootsRequest = "roots"
)

// Roots learns the client's project folder before the first cell, for a server that was not told its workspace.
// It is for a server with one client, and keeps the first answer: a workspace does not move under its kernels.
type Roots struct {
	asking sync.Once
	first  atomic.Pointer[string] // nil until settled
}

// First is the first of the client's roots that is a folder on this machine, or "".
func (r *Roots) First() string {
	if first := r.first.Load(); first != nil {
		return *first
	}
	return ""
}

// learn settles the roots, or returns the answer that asks a stateless client for them.
func (r *Roots) learn(s *Session, call *ToolCall) *mcp.CallToolResult {
	request := call.Request
	switch client := request.ClientCapabilities(); {
	case request.Params.RequestState == rootsRequest:
		listed, _ := request.Params.InputResponses[rootsRequest].(*mcp.ListRootsResult)
		r.settle(listed)
		request.Params.RequestState, request.Params.InputResponses = "", nil
	case r.first.Load() != nil:
	case client == nil || client.RootsV2 == nil:
		r.settle(nil)
	case request.ProtocolVersion() >= rpcline.FirstStateless:
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{rootsRequest: &mcp.ListRootsParams{}}, RequestState: rootsRequest}
	default:
		r.asking.Do(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(call.Context), rootsPatience)
			defer cancel()
			listed, err := request.Session.ListRoots(ctx, nil)
			if err != nil {
				s.Log.Warn("the client did not list its roots", "error", err)
			}
			r.settle(listed)
		})
	}
	return nil
}

func (r *Roots) settle(listed *mcp.ListRootsResult) {
	first := ""
	for i := 0; listed != nil && i < len(listed.Roots) && first == ""; i++ {
		if root := listed.Roots[i]; root != nil {
			if dir := pathOf(root.URI, runtime.GOOS); filepath.IsAbs(dir) && files.IsDir(dir) {
				first = dir
			}
		}
	}
	r.first.CompareAndSwap(nil, &first)
}

// pathOf returns the path that a file URI names, or "" if it names none on this machine.
func pathOf(uri, goos string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return ""
	}
	local := parsed.Host == "" || parsed.Host == "localhost"
	if goos != "windows" {
		return only(local, parsed.Path)
	}
	path := strings.TrimPrefix(parsed.Path, "/") // /c:/Users
	if strings.HasSuffix(parsed.Host, ":") {     // file://C:/Users, from a client that only put the scheme in front
		path = parsed.Host + parsed.Path
	} else if !local {
		path = "//" + parsed.Host + parsed.Path
	}
	return strings.ReplaceAll(path, "/", `\`)
}
