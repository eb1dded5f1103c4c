package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"amkernel/internal/govern/audit"
)

type auditCommand struct {
	Show   auditShowCommand   `cmd:"" help:"Print records, and count the denials of each agent."`
	Verify auditVerifyCommand `cmd:"" help:"Name the first changed, missing or reordered record."`
	Key    auditKeyCommand    `cmd:"" help:"Print the public key that verifies the log."`
}

type auditLogFlag struct{ dataDirFlag }

func (f auditLogFlag) log() (*audit.Log, error) {
	dir, err := f.ResolveDataDir()
	return audit.New(dir), err
}

// --agent is no setting here: AMKERNEL_AGENT, set for a server, must not hide the other agents' records.
type auditShowCommand struct {
	auditLogFlag
	File    string   `arg:"" optional:"" help:"A copy of a log (default: the one in the data directory)."`
	Agent   string   `nosetting:"" placeholder:"NAME" help:"Only this agent's records."`
	Kind    []string `enum:"cell,cell_start,cell_end,policy,reach,recovery" help:"Only these kinds: ${enum}."`
	Since   string   `placeholder:"TIME" help:"From this time on: 2026-03-01, 2026-03-01T14:30, or how long ago (90m, 7d)."`
	Until   string   `placeholder:"TIME" help:"Before this time."`
	JSON    bool     `xor:"form" help:"Print the records as they are stored."`
	Denials bool     `xor:"form" help:"Print only the count of denials."`
}

func (c *auditShowCommand) Run() error {
	log, logErr := c.log()
	since, sinceErr := audit.ParseTime(c.Since, time.Now())
	until, untilErr := audit.ParseTime(c.Until, time.Now())
	if err := errors.Join(logErr, sinceErr, untilErr); err != nil {
		return err
	}
	file, err := log.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	filter := audit.Filter{Agent: c.Agent, Kinds: c.Kind, Since: since, Until: until}
	if c.JSON {
		return audit.ShowJSON(os.Stdout, file, filter)
	}
	return audit.Show(os.Stdout, file, filter, c.Denials)
}

type auditVerifyCommand struct {
	auditLogFlag
	File      string `arg:"" optional:"" help:"A copy of a log (default: the one in the data directory)."`
	Head      string `placeholder:"HASH" help:"A head printed earlier, which the log must still hold. Without it, records cut off the end go unnoticed."`
	PublicKey string `placeholder:"KEY" help:"The signer's key, or a file that holds it (default: the data directory's)."`
}

func (c *auditVerifyCommand) Run() error {
	log, err := c.log()
	if err != nil {
		return err
	}
	summary, err := log.VerifyFile(c.File, c.PublicKey, c.Head)
	if err == nil {
		fmt.Print(summary)
	}
	return err
}

type auditKeyCommand struct{ auditLogFlag }

func (c *auditKeyCommand) Run() error {
	log, err := c.log()
	if err != nil {
		return err
	}
	key, err := log.PublicKey()
	if err == nil {
		fmt.Printf("%x\n", key)
	}
	return err
}
