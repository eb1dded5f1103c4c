package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"amkernel/internal/cli/exec"
	"amkernel/internal/share/relay"
)

type sendCommand struct {
	Name  string `arg:"" help:"The share."`
	Text  string `arg:"" help:"The message, of at most 16 KiB."`
	To    string `placeholder:"AGENT" help:"The recipient (default: every other agent)."`
	Agent string `placeholder:"NAME" help:"The sender (default: shell)."`
	dataDirFlag
}

func (c *sendCommand) Run() error {
	share, err := namedShare(c.DataDirSetting, c.Name)
	if err := errors.Join(err, shareFlags{Agent: c.Agent}.checkAgent()); err != nil {
		return err
	}
	recipients, err := relay.Send(share, cmp.Or(c.Agent, exec.ClientName), c.To, c.Text)
	if err == nil {
		fmt.Printf("Sent to %s.\n", strings.Join(recipients, ", "))
	}
	return err
}
