package main

import (
	"cmp"
	"os"

	"amkernel/internal/app"
	"amkernel/internal/govern/policy"
	"amkernel/internal/python/interpreter"
	"amkernel/internal/python/workspace"
)

type checkCommand struct {
	Script string `arg:"" help:"A Python file, or - for standard input."`
	app.PolicySetting
	Cwd    string `placeholder:"DIR" help:"The workspace (default: the current directory)."`
	Python string `placeholder:"PATH" help:"The interpreter whose grammar counts (default: as for serve)."`
}

func (c *checkCommand) Run() error {
	rules, err := c.LoadPolicy()
	if err != nil {
		return err
	}
	dir, err := workspace.Resolve(c.Cwd)
	if err != nil {
		return err
	}
	python, err := interpreter.Find(c.Python, dir)
	if err != nil {
		return err
	}
	script := os.Stdin
	if c.Script != "-" {
		if script, err = os.Open(c.Script); err != nil {
			return err
		}
		defer script.Close()
	}
	findings, err := cmp.Or(rules, &policy.Policy{}).Check(script, python.Path, dir)
	if err != nil {
		return err
	}
	return policy.Report(os.Stdout, c.Script, findings)
}
