package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"amkernel/internal/app"
	"amkernel/internal/mcp/server"
	"amkernel/internal/mcp/stdio"
	"amkernel/internal/python/workspace"
	"amkernel/internal/system/units"
)

type serveCommand struct {
	app.Settings
	callerFlags
	httpFlags
}

// callerFlags say how one client is served.
type callerFlags struct {
	Format server.Format  `enum:"auto,structured,text" default:"auto" help:"The shape of results: auto (by client), structured or text."`
	Wait   *units.Seconds `placeholder:"SECONDS" help:"How long a call waits before it answers 'running' (default: by client)."`
	shareFlags
}

func (c *serveCommand) Help() string {
	return `Examples:

    amkernel serve --cwd ~/analysis
    amkernel serve --python ~/envs/ml --share ml`
}

func (c *serveCommand) Run(common *commonFlags) error {
	if c.Wait != nil && c.Wait.Duration() > time.Hour {
		return errors.New("--wait must be at most 3600 seconds")
	}
	ctx, stop := untilSignalled()
	defer stop()
	if c.wantsHTTP() {
		return c.serveHTTP(ctx, common)
	}
	in, out, err := stdio.Claim()
	if err != nil {
		return err
	}
	return serveStream(ctx, in, out, &c.Settings, c.callerFlags, common)
}

// serveStream serves one client, from kernels of this process or of a shared host.
func serveStream(ctx context.Context, in io.Reader, out io.Writer, kernels *app.Settings, caller callerFlags, common *commonFlags) error {
	_, unusable := workspace.Resolve(kernels.Cwd)
	if caller.Share != "" && (unusable == nil || caller.byHand) {
		return attach(ctx, in, out, kernels, caller, common)
	}
	options := app.Options{OneClient: true}
	if caller.Share != "" {
		// This server only tells the client why it has no host. A folder made later must not start an unshared kernel.
		options.Unusable = fmt.Errorf("%w. Then restart the client, to join the share %q", unusable, caller.Share)
	}
	a, err := common.newApp(kernels, options)
	if err != nil {
		return err
	}
	if unusable != nil {
		a.Log.Error(unusable.Error()) // the tool's result says this too, but a person may look here first
	}
	return a.ServeOne(ctx, in, out, caller.caller())
}

func (f callerFlags) caller() server.Caller {
	return server.Caller{Format: f.Format, Wait: (*time.Duration)(f.Wait), Agent: f.agentName}
}
