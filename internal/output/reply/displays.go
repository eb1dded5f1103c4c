package reply

import (
	"bytes"
	"fmt"

	"amkernel/internal/output/artifact"
)

const (
	// MaxStored is how many of a cell's displays may be artifacts.
	MaxStored = 64

	// referenceSize is roughly what a stored display takes in a result.
	referenceSize = 800
)

// StoreJSON turns a JSON display into an artifact.
func StoreJSON(batch *artifact.Batch, d Display) (Display, error) {
	ref, err := batch.Put(fmt.Sprintf("display-%d.json", d.Sequence), "application/json", bytes.NewReader(d.Value))
	return Display{Sequence: d.Sequence, Kind: KindArtifact, Artifact: &ref}, err
}

// displaySize counts a reference twice, as `artifacts` repeats it.
func displaySize(d Display) int {
	size := len(encode(d)) + 1
	if d.Artifact != nil {
		size += len(encode(d.Artifact)) + 1
	}
	return size
}

// fitDisplays stores JSON values that crowd out the other displays, and moves what still has no room to the index.
func (f *fitter) fitDisplays(budget int) {
	displays := f.from.Displays
	storable, least := MaxStored, make([]int, len(displays))
	for i, d := range displays {
		if least[i] = displaySize(d); d.Artifact != nil {
			storable--
		} else {
			least[i] = min(least[i], referenceSize)
		}
	}
	for i, d := range displays {
		size := displaySize(d)
		if size > least[i] && size+sum(least[i+1:]) > budget && referenceSize <= budget && storable > 0 {
			if stored, err := StoreJSON(f.from.Batch, d); err == nil {
				d, size = stored, displaySize(stored)
				storable--
			}
		}
		if size > budget {
			for _, left := range displays[i:] {
				f.index.Displays = append(f.index.Displays, withoutCopy(left))
			}
			return
		}
		budget -= size
		f.addDisplay(d)
	}
}

func (f *fitter) addDisplay(d Display) {
	if d.Image != nil && d.Copy != nil && len(d.Copy) <= *f.inlineLeft {
		*f.inlineLeft -= len(d.Copy)
	} else {
		d = withoutCopy(d)
	}
	f.to.Displays = append(f.to.Displays, d)
	if d.Artifact != nil {
		f.to.Artifacts = append(f.to.Artifacts, *d.Artifact)
	}
}

func withoutCopy(d Display) Display {
	if d.Image != nil {
		image := *d.Image
		image.Inline, image.Copy = false, nil
		d.Image = &image
	}
	return d
}
