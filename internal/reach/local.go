package reach

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"amkernel/internal/mcp/rpcline"
	"amkernel/internal/proxy"
	"amkernel/internal/reach/mcpconfig"
	"amkernel/internal/system/names"
)

// closePatience is how long a server has to take its leave.
const closePatience = time.Second

// local runs a proxy in this process, which starts the server, rests it and ends its tree.
func (s *server) local() (_ mcp.Transport, release func(), err error) {
	entry, err := s.options.Place(s.Server)
	if err != nil {
		return nil, nil, err
	}
	config := proxy.Config{
		Name: names.Agent(s.Name), Command: append([]string{program(entry)}, entry.Command[1:]...), Dir: entry.Dir, Env: os.Environ(),
		Profile: proxy.Session, Idle: s.options.Idle, NoCache: true, OnLoss: s.lost, Stderr: s.options.Stderr,
		StartupTimeout: s.startupTimeout(), StartupSetting: "startup_timeout_sec in its entry",
	}
	for name, value := range entry.Env {
		config.Env = append(config.Env, name+"="+value)
	}
	if dir, err := s.options.StatusDir(); err == nil {
		config.StateDir = dir
	}
	requests, toProxy := io.Pipe()
	fromProxy, answers := io.Pipe()
	hurried, hurry := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := proxy.Run(hurried, config, requests, answers)
		requests.CloseWithError(err)
		answers.CloseWithError(err)
	}()
	return &mcp.IOTransport{Reader: fromProxy, Writer: toProxy, MaxLineLength: 2 * rpcline.MaxLine}, func() {
		defer hurry()
		defer time.AfterFunc(closePatience, hurry).Stop()
		toProxy.Close()
		fromProxy.Close()
		<-ended
	}, nil
}

// program looks a bare name up in the entry's own PATH, as clients do.
func program(s mcpconfig.Server) string {
	name := s.Command[0]
	for variable, dirs := range s.Env {
		if !strings.EqualFold(variable, "PATH") || filepath.Base(name) != name {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
				return path
			}
		}
	}
	return name
}
