package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() { register("view", "A long page, in Chromium", view) }

//go:embed view.mjs
var viewScript string

const viewCell = `totals = {region: sum(range(%d)) for region in ("North", "South", "East", "West")}
for region, total in sorted(totals.items()):  # one line each
    print(f"{region:<8}{total:>12,}")
len(totals)`

func view(b *bench) {
	modules := os.Getenv("TEST_VIEW_MODULES")
	if modules == "" {
		check(errors.New("set TEST_VIEW_MODULES, TEST_NODE24 and TEST_CHROMIUM, as need_view in .ci/tools does"))
	}
	server, cells := b.serve(), count(b.scaled(2000))
	for i := range cells {
		must(server.Complete(rig.Object{"code": fmt.Sprintf(viewCell, i), "title": fmt.Sprint("Step ", i)}))
	}
	text := func(code string) (value string) {
		check(json.Unmarshal(cell(server, code).Result, &value))
		return value
	}
	var path string
	report("write a report of "+format(cells)+" cells", timed(func() { path = text("amkernel.export('report.html')") })())
	for _, door := range [][2]string{{"the report", "file://" + path}, {"the live page", text("amkernel.view(open=False)")}} {
		cmd := b.Command(os.Getenv("TEST_NODE24"), "--input-type=module", "-e", viewScript, os.Getenv("TEST_CHROMIUM"), door[1], fmt.Sprint(int(cells)))
		cmd.Dir, cmd.Stderr = filepath.Dir(modules), os.Stderr
		var ms struct{ First, All, Frame float64 }
		check(json.Unmarshal(must(cmd.Output()), &ms))
		report(door[0]+": the first cells show", time.Duration(ms.First*1e6))
		report(door[0]+": all are there", time.Duration(ms.All*1e6))
		report(door[0]+": a frame while scrolling, 95th percentile", time.Duration(ms.Frame*1e6))
	}
}
