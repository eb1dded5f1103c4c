package server

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
)

func TestAPanicIsAnsweredAndTheServerGoesOn(t *testing.T) {
	s := &Server{Log: slog.New(slog.DiscardHandler)} // using its missing scheduler panics
	requests := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"python_exec","arguments":{"code":"1"}}}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"python_exec","arguments":{"code":"2"}}}`
	var replies bytes.Buffer
	if err := s.Serve(t.Context(), strings.NewReader(requests), &replies, Caller{EndOfInput: func() {}}); err != nil {
		t.Fatal(err)
	}
	const want = `nil pointer dereference. The cell did not run."}],"isError":true`
	if strings.Count(replies.String(), want) != 2 {
		t.Errorf("got %s", &replies)
	}
}
