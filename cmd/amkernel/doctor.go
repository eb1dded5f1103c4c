package main

import (
	"cmp"
	"os"

	"github.com/alecthomas/kong"

	"amkernel/internal/app"
	"amkernel/internal/cli/doctor"
	"amkernel/internal/cli/settings"
)

type doctorCommand struct {
	Cwd    string `placeholder:"DIR" help:"The workspace to check, as for serve."`
	Python string `placeholder:"PATH" help:"The interpreter to check, as for serve."`
	JSON   bool   `name:"json" help:"Print the report as JSON."`
	app.DataDirSetting
}

func (c *doctorCommand) Run(parsed *kong.Context, common *commonFlags) error {
	report := doctor.Examine(doctor.Options{Version: version, Cwd: c.Cwd, Python: c.Python, DataDir: c.DataDir,
		Config: cmp.Or(common.Config, os.Getenv(settings.Variable("config"))), Parser: parsed.Kong})
	return report.Print(os.Stdout, c.JSON)
}
