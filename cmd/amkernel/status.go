package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"amkernel/internal/govern/approval"
	"amkernel/internal/proxy"
	"amkernel/internal/share/relay"
)

type statusCommand struct {
	JSON     bool   `name:"json" help:"Print one JSON object."`
	StateDir string `placeholder:"DIR" help:"Where proxies that were started with --state-dir keep their state."`
	dataDirFlag
}

func (c *statusCommand) Run() error {
	dir, err := c.ResolveDataDir()
	if err != nil {
		return err
	}
	stateDir, err := c.proxyStateDir(c.StateDir)
	if err != nil {
		return err
	}
	hosts, hostErr := relay.List(dir)
	proxies, proxyErr := proxy.List(stateDir)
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
