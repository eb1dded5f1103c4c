package kernel

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"amkernel/internal/output/artifact"
	"amkernel/internal/output/picture"
	result "amkernel/internal/output/reply"
)

const (
	maxDisplays    = 128
	maxStoredBytes = 256 << 20
	maxJSONDisplay = 1 << 20

	// maxInlineImage leaves room for a second image after one that is full of detail.
	maxInlineImage = result.InlineBytes * 2 / 3
)

func (c *collector) displayJSON(r Request) error {
	if r.Size > maxJSONDisplay {
		return errors.New("a JSON display is limited to 1 MiB; use artifact() for more")
	}
	value, err := readBody(r)
	if err != nil {
		return err
	}
	if !utf8.Valid(value) || !json.Valid(value) {
		return errors.New("the value is not valid JSON")
	}
	large := len(value) > c.config.PreviewBytes
	return c.addDisplay(r.Size, large, func(batch *artifact.Batch, d result.Display) (result.Display, error) {
		if d.Kind, d.Value = result.KindJSON, value; large {
			return result.StoreJSON(batch, d)
		}
		return d, nil
	})
}

func (c *collector) displayImage(r Request, declaredType string) error {
	data, err := readBody(r)
	if err != nil {
		return err
	}
	c.mu.Lock()
	room := min(result.InlineBytes-c.tally.inlineBytes, maxInlineImage)
	c.mu.Unlock()
	image, err := picture.Prepare(data, declaredType, room)
	if err != nil {
		return err
	}
	return c.addDisplay(r.Size, true, func(batch *artifact.Batch, d result.Display) (result.Display, error) {
		name := fmt.Sprintf("display-%d.%s", d.Sequence, strings.TrimPrefix(image.MimeType, "image/"))
		ref, err := batch.PutPicture(name, image.MimeType, data)
		d.Kind, d.Artifact = result.KindImage, &ref
		d.Image = &result.Image{
			MimeType: image.MimeType, Size: ref.Size, SHA256: ref.SHA256, Width: image.Width, Height: image.Height,
			Inline: image.Inline != nil, Copy: image.Inline, CopyType: image.InlineType,
		}
		return d, err
	})
}

func (c *collector) putArtifact(r Request, name, mimeType string) (ref artifact.Ref, err error) {
	if err := errors.Join(artifact.CheckName(name), artifact.CheckMimeType(mimeType)); err != nil {
		return ref, err
	}
	err = c.addDisplay(r.Size, true, func(batch *artifact.Batch, d result.Display) (result.Display, error) {
		ref, err = batch.Put(name, mimeType, r.Body)
		d.Kind, d.Artifact = result.KindArtifact, &ref
		return d, err
	})
	return ref, err
}

// addDisplay checks a cell's limits around build. That may be slow, so it runs unlocked while output keeps flowing;
// Python makes one request at a time, so nothing else moves the tally.
func (c *collector) addDisplay(size int64, stored bool, build func(*artifact.Batch, result.Display) (result.Display, error)) error {
	c.mu.Lock()
	sofar, batch := c.tally, c.output.Batch
	c.mu.Unlock()
	switch {
	case sofar.displays >= maxDisplays:
		return fmt.Errorf("a cell may display or store at most %d items", maxDisplays)
	case stored && sofar.stored >= result.MaxStored:
		return fmt.Errorf("a cell may store at most %d images and artifacts", result.MaxStored)
	case stored && sofar.storedBytes+size > maxStoredBytes:
		return errors.New("a cell may store at most 256 MiB of images and artifacts")
	}
	display, err := build(batch, result.Display{Sequence: sofar.displays + 1})

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		if trouble := fmt.Sprintf("An item could not be stored: %v.", err); len(c.output.Troubles) < 3 && !slices.Contains(c.output.Troubles, trouble) {
			c.output.Troubles = append(c.output.Troubles, trouble)
		}
		return fmt.Errorf("it could not be stored: %w", err)
	}
	c.tally.displays++
	display.Sequence = c.tally.displays
	if stored {
		c.tally.stored++
		c.tally.storedBytes += size
	}
	if display.Image != nil {
		c.tally.inlineBytes += len(display.Copy)
	}
	c.output.Displays = append(c.output.Displays, display)
	return nil
}

func readBody(r Request) ([]byte, error) {
	data := make([]byte, r.Size)
	_, err := io.ReadFull(r.Body, data)
	return data, err
}
