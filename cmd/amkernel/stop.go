package main

import "fmt"

type stopCommand struct {
	Name    string `arg:"" help:"The share."`
	Discard bool   `help:"Save nothing, and remove what was saved before."`
	dataDirFlag
}

func (c *stopCommand) Run() error {
	share, err := namedShare(c.DataDirSetting, c.Name)
	if err != nil {
		return err
	}
	stopped, err := share.Stop(c.Discard)
	if err == nil {
		fmt.Println(stopped)
	}
	return err
}
