package main

import (
	"os"

	"github.com/alecthomas/kong"

	"amkernel/internal/doctor"
)

func init() {
	register("doctor", "Check the workspace, Python and each client's entry, and say how to mend them.", &doctorCommand{})
}

type doctorCommand struct {
	Cwd    string `placeholder:"DIR" help:"The workspace to check, as for serve."`
	Python string `placeholder:"PATH" help:"The interpreter to check, as for serve."`
	JSON   bool   `name:"json" help:"Print the report as JSON."`
}

func (c *doctorCommand) Run(parsed *kong.Context) error {
	report := doctor.Examine(doctor.Options{Version: version, Cwd: c.Cwd, Python: c.Python, Parser: parsed.Kong})
	return report.Print(os.Stdout, c.JSON)
}
