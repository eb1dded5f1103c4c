package govern_test

import (
	"context"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/dev/harness"
)

// sharing returns the flag for a share whose host ends with the test.
func (s site) sharing() string {
	if runtime.GOOS == "windows" {
		s.T.Skip("there are no shared kernels on Windows")
	}
	s.T.Cleanup(func() { s.Run("stop", "team", "--discard") })
	return "--share=team"
}

type bearer string

func (token bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

func (s site) transport(kind string, flags ...string) mcp.Transport {
	words := append([]string{"serve"}, flags...)
	switch kind {
	case "stdio":
		return &mcp.CommandTransport{Command: s.Command(words...)}
	case "share":
		return &mcp.CommandTransport{Command: s.Command(append(words, s.sharing())...)}
	}
	server := s.Start(append(words, "--http=127.0.0.1:0", "--token-file=token")...)
	s.T.Cleanup(server.Kill)
	var url string
	harness.Eventually(s.T, "the server names its URL", func() bool {
		url = regexp.MustCompile(`http://\S+/mcp`).FindString(server.Stderr())
		return url != ""
	})
	return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(strings.TrimSpace(s.ReadFile("token")))}}
}

func TestSDKClientOnEveryTransport(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"stdio", "share", "http"} {
		for _, revision := range []string{"2025-11-25", "2026-07-28"} {
			t.Run(kind+" "+revision, func(t *testing.T) { refuseThenApprove(t, kind, revision) })
		}
	}
}

func refuseThenApprove(t *testing.T, kind, revision string) {
	s := newSite(t)
	answers := make(chan bool, 2)
	answers <- false
	answers <- true
	client := mcp.NewClient(&mcp.Implementation{Name: "sdk"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: args{"approve": <-answers}}, nil
		},
	})
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	s.asking()
	session, err := client.Connect(ctx, s.transport(kind, "--policy=policy.toml"), &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	code := "import amkernel, os\ntry: os.remove('data/a.txt')\nexcept amkernel.PolicyError: amkernel.memory['first'] = 'refused'\n" + removeA
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "python_exec", Arguments: args{"code": code}})
	if err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, result.Content[0].(*mcp.TextContent).Text, `"completed"`)
	s.expectKept(false)
	first, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "vfs://sdk/mem/first"})
	if err != nil || first.Contents[0].Text != `"refused"` {
		t.Errorf("got %v, %v", first, err)
	}
}

func TestAgentsInOneKernelKeepTheirOwnMemoryAndRecords(t *testing.T) {
	s := newSite(t)
	share := s.sharing()
	ann, bob := withMemory(s.Serve(share, "--agent=ann", "--audit")), s.Serve(share, "--agent=bob", "--audit")
	ann.Must("memory['k'] = 'of ann'")
	bob.Equal("memory.get('k')", "null")
	lacks(t, string(bob.ReadResource("audit://bob/log").Bytes()), `"ann"`)
	withMemory(s.Serve("--agent=ann")).Equal("memory['k']", `"of ann"`)
}
