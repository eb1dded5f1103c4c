package main

import (
	"os"

	"amkernel/internal/mcp/stdio"
	"amkernel/internal/proxy"
	"amkernel/internal/system/units"
)

type proxyCommand struct {
	Name           string        `required:"" help:"The server's name in messages and in 'amkernel status'."`
	Profile        proxy.Profile `enum:"session,restartable" default:"session" help:"When idle, 'restartable' ends the server; 'session' pauses it once it has had a tool call."`
	IdleSeconds    units.Seconds `default:"120" help:"How long the server may be idle before it is ended or paused; 0 is for ever."`
	StartupTimeout units.Seconds `default:"30" help:"How long the server may take to answer its handshake."`
	StateDir       string        `placeholder:"DIR" help:"Where the cache and status records are kept (default: 'proxy' in the data directory)."`
	IgnoreEnv      []string      `placeholder:"NAME" help:"Variables that change from chat to chat and should not make the cache miss."`
	dataDirFlag

	Command []string `arg:"" sep:"none" help:"The server's command, after --."`
}

func (c *proxyCommand) Run() error {
	stateDir, err := c.proxyStateDir(c.StateDir)
	if err != nil {
		return err
	}
	in, out, err := stdio.Claim()
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	return proxy.Run(ctx, proxy.Config{
		Name: c.Name, Command: c.Command, Profile: c.Profile,
		Idle: c.IdleSeconds.Duration(), StartupTimeout: c.StartupTimeout.Duration(), StartupSetting: "--startup-timeout",
		StateDir: stateDir, IgnoreEnv: c.IgnoreEnv, Stderr: os.Stderr,
	}, in, out)
}
