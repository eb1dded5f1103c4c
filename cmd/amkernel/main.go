// Command amkernel gives an AI agent a persistent Python kernel over MCP.
package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"
)

// version is stamped in by release builds.
var version = "dev"

var commands []kong.Option

// register adds a subcommand: a kong struct with a method Run() error.
func register(name, help string, command any) {
	commands = append(commands, kong.DynamicCommand(name, help, "", command))
}

func main() {
	var root struct{ Version kong.VersionFlag }
	options := append(commands, kong.Name("amkernel"), kong.Vars{"version": "amkernel " + version})
	if err := kong.Parse(&root, options...).Run(); err != nil {
		fmt.Fprintln(os.Stderr, "amkernel:", err)
		os.Exit(1)
	}
}
