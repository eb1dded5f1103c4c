package main

import (
	"os"

	"amkernel/internal/govern/approval"
)

type answerFlags struct {
	dataDirFlag
	ID   string `arg:"" optional:"" help:"The request. Without it, the waiting requests are listed."`
	JSON bool   `help:"List as JSON."`
}

type (
	approveCommand struct{ answerFlags }
	denyCommand    struct{ answerFlags }
)

func (c *approveCommand) Run() error { return c.answer(true) }
func (c *denyCommand) Run() error    { return c.answer(false) }

func (f answerFlags) answer(approve bool) error {
	dir, err := f.ResolveDataDir()
	if err != nil {
		return err
	}
	if f.ID == "" {
		return approval.NewDesk(dir).List(os.Stdout, f.JSON)
	}
	return approval.NewDesk(dir).AnswerCommand(os.Stdout, f.ID, approve)
}
