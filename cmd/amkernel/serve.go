package main

import (
	"context"
	"errors"
	"io"
	"time"

	"amkernel/internal/server"
	"amkernel/internal/stdio"
	"amkernel/internal/units"
)

type serveCommand struct {
	kernelFlags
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
	return serveStream(ctx, in, out, &c.kernelFlags, c.callerFlags, common)
}

// serveStream serves one client, from kernels of this process or of a shared host.
func serveStream(ctx context.Context, in io.Reader, out io.Writer, kernels *kernelFlags, caller callerFlags, common *commonFlags) error {
	if caller.Share != "" {
		return attach(ctx, in, out, kernels, caller, common)
	}
	e, err := newEngine(kernels, common)
	if err != nil {
		return err
	}
	// The tool's result says this too, but a person may look here first.
	if _, err := e.kernels.Workspace(); err != nil {
		e.Log.Error(err.Error())
	}
	return e.serveOne(ctx, in, out, caller.caller())
}

func (f callerFlags) caller() server.Caller {
	return server.Caller{Format: f.Format, Wait: (*time.Duration)(f.Wait), Agent: f.agentName}
}
