package govern

import (
	"fmt"

	"amkernel/internal/govern/audit"
	result "amkernel/internal/output/reply"
	"amkernel/internal/run/kernel"
)

// cellRecorder writes the two records of each cell.
type cellRecorder struct{ *Governor }

func (g cellRecorder) Before(cell *kernel.Cell, execution int) error {
	record := cellRecord(audit.CellStart, cell, execution)
	if g.options.AuditCode {
		record.Code = cell.Code
	}
	if err := g.log.AppendSynced(record); err != nil {
		return err
	}
	g.executions.Store(cell, execution)
	return nil
}

func (g cellRecorder) After(cell *kernel.Cell, outcome *result.Outcome, outputSHA256 string) {
	record := cellRecord(audit.CellEnd, cell, g.execution(cell))
	g.executions.Delete(cell)
	record.Status, record.OutputSHA256 = string(outcome.Status), outputSHA256
	if err := g.log.Append(record); err != nil {
		g.logger.Error("a cell's end was not recorded", "error", err)
		outcome.Notices = append(outcome.Notices, fmt.Sprintf("The cell ran, but its end is not on record (%v). Tell the user.", err))
	}
}

func cellRecord(kind audit.Kind, cell *kernel.Cell, execution int) audit.Record {
	return audit.Record{
		Kind: kind, Agent: cell.Agent, Kernel: cell.Kernel, Execution: execution, Title: cell.Title,
		CodeSHA256: audit.Sum([]byte(cell.Code)),
	}
}

// execution is 0 for a cell that is not running.
func (g *Governor) execution(cell *kernel.Cell) int {
	stored, _ := g.executions.Load(cell)
	number, _ := stored.(int)
	return number
}
