package main

import (
	"os"

	"github.com/alecthomas/kong"

	"amkernel/internal/cli/completion"
)

type completionCommand struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Words []string `arg:"" optional:"" sep:"none" help:"For the script's own use: print what the last word may become."`
}

func (c *completionCommand) Help() string {
	return `Examples:

    eval "$(amkernel completion bash)"     # in ~/.bashrc
    eval "$(amkernel completion zsh)"      # in ~/.zshrc, after compinit
    amkernel completion fish | source      # in config.fish`
}

func (c *completionCommand) Run(parsed *kong.Context) error {
	if len(c.Words) > 0 {
		completion.Suggest(os.Stdout, parsed.Model.Node, c.Shell, c.Words)
		return nil
	}
	script, err := completion.Script(c.Shell)
	if err == nil {
		_, err = os.Stdout.Write(script)
	}
	return err
}
