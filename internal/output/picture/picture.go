// Package picture checks raster images and makes copies small enough to show to a model.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/image/webp"
)

// Limits on an image, and on its inline copy.
const (
	MaxSide       = 32768
	MaxPixels     = 40_000_000
	MaxInlineSide = 1568
)

// heavyPixels is the size from which a decoded image would show in the server's resident memory.
const heavyPixels = 4_000_000

// decoding admits one image at a time, since a decoded one can take hundreds of megabytes.
var decoding sync.Mutex

// A Picture describes an image that decodes without error.
type Picture struct {
	MimeType      string
	Width, Height int
	// Inline is the image or a smaller copy, or nil if no useful one fits.
	Inline     []byte
	InlineType string
}

type format struct {
	mimeType string
	config   func(io.Reader) (image.Config, error)
	decode   func(io.Reader) (image.Image, error)
}

// Prepare decodes data, which must be of the declared type if one is given.
// Inline is at most inlineBytes long, before any base64; 0 only checks the image.
func Prepare(data []byte, declaredMime string, inlineBytes int) (Picture, error) {
	format, err := identify(data, declaredMime)
	if err != nil {
		return Picture{}, err
	}
	config, err := format.config(bytes.NewReader(data))
	if err != nil {
		return Picture{}, format.damaged(err)
	}
	if err := checkSize(config); err != nil {
		return Picture{}, err
	}

	decoding.Lock()
	defer decoding.Unlock()
	if config.Width*config.Height > heavyPixels {
		defer debug.FreeOSMemory()
	}
	decoded, err := format.decode(bytes.NewReader(data))
	if err != nil {
		return Picture{}, format.damaged(err)
	}
	if decoded.Bounds().Empty() {
		return Picture{}, format.damaged(errors.New("its first frame is empty"))
	}
	picture := Picture{MimeType: format.mimeType, Width: config.Width, Height: config.Height}
	if len(data) <= inlineBytes && max(config.Width, config.Height) <= MaxInlineSide {
		picture.Inline, picture.InlineType = data, format.mimeType
	} else {
		picture.Inline, picture.InlineType = smallerCopy(decoded, format.mimeType != jpegType, inlineBytes)
	}
	return picture, nil
}

const (
	pngType  = "image/png"
	jpegType = "image/jpeg"
	gifType  = "image/gif"
	webpType = "image/webp"
)

// Supports reports whether mimeType, in lower case and without parameters, is one that Prepare takes.
func Supports(mimeType string) bool {
	return mimeType == pngType || mimeType == jpegType || mimeType == gifType || mimeType == webpType
}

func identify(data []byte, declaredMime string) (format, error) {
	declared, _, _ := strings.Cut(strings.ToLower(declaredMime), ";")
	declared = strings.TrimSpace(declared)
	if declared != "" && !Supports(declared) {
		return format{}, fmt.Errorf("%.100q is not one of image/png, image/jpeg, image/gif and image/webp", declaredMime)
	}
	var found format
	switch start := string(data[:min(len(data), 12)]); {
	case strings.HasPrefix(start, "\x89PNG\r\n\x1a\n"):
		found = format{pngType, png.DecodeConfig, png.Decode}
	case strings.HasPrefix(start, "\xff\xd8\xff"):
		found = format{jpegType, jpeg.DecodeConfig, jpeg.Decode}
	case strings.HasPrefix(start, "GIF87a"), strings.HasPrefix(start, "GIF89a"):
		found = format{gifType, gif.DecodeConfig, gif.Decode}
	case len(start) == 12 && start[:4] == "RIFF" && start[8:] == "WEBP":
		found = format{webpType, webp.DecodeConfig, decodeWebP}
	case declared != "":
		return format{}, fmt.Errorf("the bytes are not an %s image", declared)
	default:
		return format{}, errors.New("the bytes are not a PNG, JPEG, GIF or WebP image")
	}
	if declared != "" && declared != found.mimeType {
		return format{}, fmt.Errorf("the bytes are %s, not %s", found.mimeType, declared)
	}
	return found, nil
}

func (f format) damaged(cause error) error {
	return fmt.Errorf("the bytes are not a valid %s image: %w", f.mimeType, cause)
}

func checkSize(config image.Config) error {
	width, height := config.Width, config.Height
	if min(width, height) < 1 || max(width, height) > MaxSide || width*height > MaxPixels {
		return fmt.Errorf("the image is %d x %d px; it must be 1 to %d px a side and at most %d megapixels",
			width, height, MaxSide, MaxPixels/1_000_000)
	}
	return nil
}
