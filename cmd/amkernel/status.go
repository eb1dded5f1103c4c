package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"amkernel/internal/approval"
	"amkernel/internal/host"
	"amkernel/internal/proxy"
	"amkernel/internal/shell"
)

type statusCommand struct {
	JSON     bool   `name:"json" help:"Print one JSON object."`
	StateDir string `placeholder:"DIR" help:"Where proxies that were started with --state-dir keep their state."`
	dataDirFlag
}

func (c *statusCommand) Run() error {
	dir, err := c.dataDir()
	if err != nil {
		return err
	}
	hosts, hostErr := host.List(dir)
	proxies, proxyErr := proxy.List(cmp.Or(c.StateDir, proxy.DefaultStateDir(dir)))
	approvals, approvalErr := approval.NewDesk(dir).Pending()
	err = errors.Join(hostErr, proxyErr, approvalErr)
	if c.JSON {
		return errors.Join(err, json.NewEncoder(os.Stdout).Encode(map[string]any{"hosts": hosts, "proxies": proxies, "approvals": approvals}))
	}
	for _, h := range hosts {
		fmt.Println(h)
	}
	for _, p := range proxies {
		fmt.Println(p)
	}
	for _, request := range approvals {
		fmt.Printf("approval %s: %s\n", request.ID, request)
	}
	if err == nil && len(hosts)+len(proxies)+len(approvals) == 0 {
		fmt.Println("No shared kernel or proxy is running.")
	}
	return err
}

type sendCommand struct {
	Name  string `arg:"" help:"The share."`
	Text  string `arg:"" help:"The message, of at most 16 KiB."`
	To    string `placeholder:"AGENT" help:"The recipient (default: every other agent)."`
	Agent string `placeholder:"NAME" help:"The sender (default: shell)."`
	dataDirFlag
}

func (c *sendCommand) Run() error {
	share, err := c.share(c.Name)
	if err := errors.Join(err, shareFlags{Agent: c.Agent}.checkAgent()); err != nil {
		return err
	}
	recipients, err := share.Send(cmp.Or(c.Agent, shell.ClientName), c.To, c.Text)
	if err == nil {
		fmt.Printf("Sent to %s.\n", strings.Join(recipients, ", "))
	}
	return err
}

type stopCommand struct {
	Name    string `arg:"" help:"The share."`
	Discard bool   `help:"Save nothing, and remove what was saved before."`
	dataDirFlag
}

func (c *stopCommand) Run() error {
	share, err := c.share(c.Name)
	if err != nil {
		return err
	}
	stopped, err := share.Stop(c.Discard)
	if err == nil {
		fmt.Println(stopped)
	}
	return err
}
