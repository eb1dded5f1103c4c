package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"amkernel/internal/dev/harness/rig"
)

// history is a round without a fault: three cells that complete as executions 1 to 3.
func history() (calls []*call, journal []entry) {
	for id := range int64(3) {
		c := plainCall()
		c.address(id+1, "kernel", "journal")
		c.reply = &rig.Reply{Cell: rig.Cell{Status: "completed", Stdout: fmt.Sprintln(c.id), Result: json.RawMessage(fmt.Sprint(c.id)), ExecutionCount: int(c.id)}}
		c.reply.Cell.Output.TotalBytes = 2
		close(c.answered)
		calls, journal = append(calls, c), append(journal, entry{id: c.id, found: id, execution: int(c.id)})
	}
	return calls, journal
}

func TestModelFindsEachKindOfFault(t *testing.T) {
	restore := func(c *call, execution int) {
		c.arguments["restore"], c.reply.Cell.Restored = true, &rig.Restored{ExecutionCount: execution}
	}
	for name, test := range map[string]struct {
		spoil func(calls []*call, journal *[]entry)
		want  string
	}{
		"none":            {func([]*call, *[]entry) {}, "<nil>"},
		"an honest reset": {func(c []*call, j *[]entry) { c[2].arguments["reset"], (*j)[2].found = true, 0 }, "<nil>"},
		"an honest undo":  {func(c []*call, j *[]entry) { restore(c[2], 1); (*j)[2].found = 1 }, "<nil>"},
		"run twice":       {func(_ []*call, j *[]entry) { *j = append(*j, (*j)[2]) }, "ran twice"},
		"out of order":    {func(_ []*call, j *[]entry) { (*j)[0], (*j)[1] = (*j)[1], (*j)[0] }, "in its turn"},
		"state lost":      {func(_ []*call, j *[]entry) { (*j)[2].found = 0 }, "found the state"},
		"reset ignored":   {func(c []*call, _ *[]entry) { c[2].arguments["reset"] = true }, "found the state"},
		"wrong restore":   {func(c []*call, _ *[]entry) { restore(c[2], 1) }, "found the state"},
		"foreign output":  {func(c []*call, _ *[]entry) { c[1].reply.Cell.Stdout = "1\n2\n" }, "foreign output"},
		"foreign value":   {func(c []*call, _ *[]entry) { c[1].reply.Cell.Result = c[0].reply.Cell.Result }, "the value 1"},
		"late interrupt":  {func(c []*call, _ *[]entry) { c[1].reply.Cell.Error.Type = "KeyboardInterrupt" }, "ended as"},
		"hidden run":      {func(c []*call, _ *[]entry) { c[2].reply.Cell.Error.Type = "KernelUnavailable" }, "its cell ran"},
		"silent death":    {func(c []*call, j *[]entry) { c[2].reply.Cell.Error.Type, *j = "KernelUnavailable", (*j)[:2] }, "nothing killed it"},
	} {
		calls, journal := history()
		test.spoil(calls, &journal)
		if got := fmt.Sprint(newModel().checkRound(calls, journal)); !strings.Contains(got, test.want) {
			t.Errorf("%s: want %q, got %s", name, test.want, got)
		}
	}
}
