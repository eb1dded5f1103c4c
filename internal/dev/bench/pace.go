package main

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"amkernel/internal/dev/harness/rig"
)

func init() {
	register("pace", "At an agent's pace", func(b *bench) {
		for _, part := range []func(*bench){afterAPause, readingAnArtifact, wholeAnalysis} {
			check(b.within(part))
		}
	})
}

//go:embed peers/analysis.py
var analysisSource string

const (
	loadedKernel = "import numpy as np, pandas as pd, sklearn.ensemble\na = np.arange(12_500_000.0)\nb = None"
	thinking     = time.Second
)

func afterAPause(b *bench) {
	usual, off, jupyter := b.serve(), b.serve("--checkpoint", "off"), b.jupyter()
	cell(usual, loadedKernel)
	cell(off, loadedKernel)
	jupyter.start()
	jupyter.run(loadedKernel, 0)
	rested := func(contender func() time.Duration) func() time.Duration {
		return func() time.Duration {
			contender() // every contender then rests for the same time, whatever the others take
			time.Sleep(thinking)
			return contender()
		}
	}
	times := takeTurns(b.scaled(15), rested(timed(func() { onePlusOne(usual) })), rested(timed(func() { onePlusOne(off) })),
		rested(func() time.Duration { return jupyter.run("1+1", len("2")) }))
	const measure = "`1+1` after a 1 s pause, with pandas, scikit-learn and a 100 MB array"
	atMostTimes(measure, times[0], uncheckpointed, times[1], 2)
	faster("the same", times[0], ipykernelName, times[2], 4)
}

func readingAnArtifact(b *bench) {
	const amount = 60 * megabyte
	server, data := b.serve(), make([]byte, amount)
	stored := cell(server, fmt.Sprintf("import os\nartifact('noise.bin', os.urandom(%d))", amount)).Artifacts[0]
	check(server.ReadBack(stored))
	for i := range data {
		data[i] = byte(i)
	}
	times := takeTurns(b.scaled(11),
		timed(func() {
			var listing struct{ Contents [1]struct{ Text string } }
			var manifest struct{ Parts []rig.Artifact }
			check(server.Request("resources/read", rig.Object{"uri": stored.URI}, &listing))
			check(json.Unmarshal([]byte(listing.Contents[0].Text), &manifest))
			received := 0
			for _, part := range manifest.Parts {
				received += must(server.Measure("resources/read", rig.Object{"uri": part.URI}))
			}
			expect("whether all of it came", received > base64.StdEncoding.EncodedLen(len(data)), true)
		}),
		timed(func() { _, _ = sha256.Sum256(data), base64.StdEncoding.AppendEncode(nil, data) }))
	atMostTimes("reading a 60 MB artifact", times[0], "hashing and base64-encoding it", times[1], 1.5)
}

// drawing makes a script's plt.show() draw the picture that a kernel sends.
const drawing = `
import io, matplotlib.pyplot as plt
def show():
    plt.savefig(io.BytesIO(), format="png")
    plt.close()
plt.show = show
`

func wholeAnalysis(b *bench) {
	cells, jupyter := strings.Split(analysisSource, "# %%\n")[1:], b.jupyter()
	plots := strings.Count(analysisSource, "plt.show()\n")
	serve := func() *rig.Client { return b.serve() }
	contenders := []func() time.Duration{
		fromSpawn(serve, func(server *rig.Client) {
			images := 0
			for _, code := range cells {
				images += len(cell(server, code).Artifacts)
			}
			expect("the number of plots", images, plots)
		}),
		func() time.Duration { return jupyter.order("analyse", cells, plots) },
		timed(func() { b.plainPython(drawing + analysisSource + "\nimport os; os._exit(0)") }),
	}
	takeTurns(1, contenders...)
	times := takeTurns(b.scaled(7), contenders...)
	measure := fmt.Sprintf("an analysis of %d cells with %d plots, from launch", len(cells), plots)
	faster(measure, times[0], ipykernelName, times[1], 1)
	atMostTimes("the same", times[0], "the same code as a script", times[2], 1.1)
}
