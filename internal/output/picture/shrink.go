package picture

import (
	"bytes"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
)

const (
	// Below minInlineSide a plot's labels cannot be read, and no copy is better than a misleading one.
	minInlineSide = 320
	minInlineSize = 1 << 10
	jpegQuality   = 85
)

// smallerCopy encodes the largest copy that it finds within limit bytes, or nothing.
func smallerCopy(source image.Image, lossless bool, limit int) (data []byte, mimeType string) {
	if limit < minInlineSize {
		return nil, ""
	}
	side := min(max(source.Bounds().Dx(), source.Bounds().Dy()), MaxInlineSide)
	scaled := shrink(source, side)
	if out := (cappedBuffer{limit: limit}); lossless && png.Encode(&out, scaled) == nil {
		return out.data, pngType
	}
	flattenOnWhite(scaled)
	for attempt := scaled; ; attempt = shrink(scaled, side) {
		var out bytes.Buffer
		if jpeg.Encode(&out, attempt, &jpeg.Options{Quality: jpegQuality}) != nil {
			return nil, ""
		}
		if out.Len() <= limit {
			return out.Bytes(), jpegType
		}
		if side <= minInlineSide {
			return nil, ""
		}
		// Size goes with area. Aim a little low, so that one more try is usually enough.
		side = max(int(float64(side)*0.95*math.Sqrt(float64(limit)/float64(out.Len()))), minInlineSide)
	}
}

// shrink averages boxes of pixels so that the longer side becomes side. It works
// row by row: x/image/draw's filters need 32 bytes per source row and target column.
func shrink(source image.Image, side int) *image.RGBA {
	bounds := source.Bounds()
	longer := max(bounds.Dx(), bounds.Dy())
	width, height := max((bounds.Dx()*side+longer/2)/longer, 1), max((bounds.Dy()*side+longer/2)/longer, 1)
	target := image.NewRGBA(image.Rect(0, 0, width, height))
	row := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	sums := make([]uint32, len(row.Pix))
	for y := range height {
		top, bottom := y*bounds.Dy()/height, (y+1)*bounds.Dy()/height
		clear(sums)
		for sourceY := top; sourceY < bottom; sourceY++ {
			draw.Draw(row, row.Rect, source, bounds.Min.Add(image.Pt(0, sourceY)), draw.Src)
			for i, value := range row.Pix {
				sums[i] += uint32(value)
			}
		}
		out := target.Pix[y*target.Stride:]
		for x := range width {
			left, right := x*bounds.Dx()/width, (x+1)*bounds.Dx()/width
			area := uint32((right - left) * (bottom - top))
			for channel := range 4 {
				sum := area / 2
				for sourceX := left; sourceX < right; sourceX++ {
					sum += sums[4*sourceX+channel]
				}
				out[4*x+channel] = uint8(sum / area)
			}
		}
	}
	return target
}

// flattenOnWhite removes transparency, which JPEG would turn black behind a plot's black text.
func flattenOnWhite(picture *image.RGBA) {
	for pixel := picture.Pix; len(pixel) >= 4; pixel = pixel[4:] {
		white := 255 - pixel[3]
		pixel[0], pixel[1], pixel[2], pixel[3] = pixel[0]+white, pixel[1]+white, pixel[2]+white, 255
	}
}

// A cappedBuffer stops an encoder as soon as its output is too long to use.
type cappedBuffer struct {
	data  []byte
	limit int
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > b.limit {
		return 0, bytes.ErrTooLarge
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
