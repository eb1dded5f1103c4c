package main

import (
	"cmp"
	"context"
	"errors"
	"io"
)

type shareFlags struct {
	Share string `placeholder:"NAME" help:"Attach to the shared kernels of this name."`
	Agent string `placeholder:"NAME" help:"This client's name (default: what the client calls itself)."`
}

func (f shareFlags) agentName(clientName string) string { return cmp.Or(f.Agent, clientName, "agent") }

func attach(context.Context, io.Reader, io.Writer, *kernelFlags, callerFlags, *commonFlags) error {
	return errors.New("--share is not built yet")
}
