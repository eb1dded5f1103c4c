package server

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/output/artifact"
)

func (s *Session) readArtifact(ctx context.Context, request *mcp.ReadResourceRequest) (mcp.Result, error) {
	// One read at a time, until it is written, keeps memory flat when a client asks for all parts at once.
	s.tickets(ctx, request).AwaitTurn()
	uri := request.Params.URI
	content, err := s.Store.Read(uri)
	if err != nil {
		return nil, readFailure(uri, err, artifact.ErrNotFound)
	}
	item := &mcp.ResourceContents{URI: uri, MIMEType: content.MimeType, Blob: content.Data}
	answer := &mcp.ReadResourceResult{Cacheable: private, Contents: []*mcp.ResourceContents{item}}
	switch {
	case content.IsText:
		item.Text, item.Blob = string(content.Data), nil
	case len(content.Data) == 0:
		item.Blob = []byte{} // nil would make it text
	case len(content.Data) > largeBlob:
		runtime.GC() // the last part's copies, which would otherwise double the peak
		item.Blob = []byte{}
		return splicedBlob{answer, content.Data}, nil
	}
	return answer, nil
}

// readFailure blames the caller if err is the source's error for a resource that does not exist.
func readFailure(uri string, err, notFound error) *jsonrpc.Error {
	failure := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("reading %.200q: %.1000v", uri, err)}
	if errors.Is(err, notFound) {
		failure.Code = jsonrpc.CodeInvalidParams
	}
	return failure
}

const largeBlob = 1 << 20

// splicedBlob encodes its data once, into its place. The SDK would copy and rescan it at each level of nesting.
type splicedBlob struct {
	*mcp.ReadResourceResult
	data []byte
}

func (s splicedBlob) MarshalJSON() ([]byte, error) {
	const opening = `"blob":"`
	envelope, err := s.ReadResourceResult.MarshalJSON()
	before, after, _ := bytes.Cut(envelope, []byte(opening))
	encoded := make([]byte, 0, len(envelope)+base64.StdEncoding.EncodedLen(len(s.data)))
	encoded = append(append(encoded, before...), opening...)
	return append(base64.StdEncoding.AppendEncode(encoded, s.data), after...), err
}
