package doctor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"amkernel/internal/mcp/rpcline"
)

const patience = 2 * time.Minute

// probe prints, computes, and asks the kernel where %pip would install.
const probe = "print('é')\nfrom amkernel._packages import install\n{'product': 6 * 7, **install.describe()}"

// installs is the probe's value.
type installs struct {
	Product        int
	Why            string // the interpreter cannot take packages, if it cannot
	Overlay        string
	Exists         bool
	Installer, Fix string
}

type cellResult struct {
	Status, Stdout, Stderr string
	Result                 installs
	Error                  struct{ Type, Message string }
	Runtime                struct {
		PythonVersion string
		Packages      []struct{ Name, Version string }
	}
}

// runCell does what a client does: it starts this program as a server and calls the tool over MCP.
func runCell(flags ...string) (cellResult, error) {
	self, err := os.Executable()
	if err != nil {
		return cellResult{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// The empty flags undo settings that would attach to a kernel in use, or serve elsewhere than on the pipe.
	server := exec.CommandContext(ctx, self, append([]string{"serve", "--share=", "--http=", "--format=structured", "--keep=nothing"}, flags...)...)
	var log bytes.Buffer
	server.Stderr, server.WaitDelay = &log, time.Second
	requests, err := server.StdinPipe()
	if err != nil {
		return cellResult{}, err
	}
	replies, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return cellResult{}, fmt.Errorf("the server did not start: %w", err)
	}
	result, err := converse(requests, replies)
	_ = requests.Close()
	if exit := server.Wait(); exit != nil {
		return result, fmt.Errorf("the server ended with %w: %s", exit, strings.TrimSpace(log.String()))
	}
	return result, err
}

func converse(requests io.Writer, replies io.Reader) (cellResult, error) {
	var reply struct {
		Content           []struct{ Text string }
		StructuredContent cellResult
	}
	client, err := rpcline.Dial(replies, requests, "amkernel-doctor")
	if err == nil {
		arguments := map[string]any{"code": probe, "packages": notablePackages, "wait": patience.Seconds()}
		err = client.Request(rpcline.MethodCall, map[string]any{"name": "python_exec", "arguments": arguments}, &reply)
	}
	if err != nil {
		return cellResult{}, fmt.Errorf("the server did not answer: %w", err)
	}
	result := reply.StructuredContent
	switch {
	case result.Error.Type != "":
		return result, fmt.Errorf("%s: %s", result.Error.Type, result.Error.Message)
	case result.Result.Product != 42 || !strings.Contains(result.Stdout, "é"):
		return result, fmt.Errorf("the cell gave an unexpected answer: %.500v", reply.Content)
	}
	return result, nil
}
