package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// samples are 12 x 8 images that Pillow wrote, by file name.
func samples(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("testdata/*.*")
	found := map[string][]byte{}
	for _, path := range paths {
		found[filepath.Base(path)], _ = os.ReadFile(path)
	}
	if len(found) == 0 {
		t.Fatal("no samples")
	}
	return found
}

func encodePNG(t *testing.T, picture image.Image) []byte {
	var out bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&out, picture); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestEveryFormat(t *testing.T) {
	for name, data := range samples(t) {
		mimeType := "image/" + filepath.Ext(name)[1:]
		for _, declared := range []string{"", strings.ToUpper(mimeType)} {
			got, err := Prepare(data, declared, 1<<20)
			if err != nil || got.MimeType != mimeType || got.InlineType != mimeType || got.Width != 12 || got.Height != 8 || !bytes.Equal(got.Inline, data) {
				t.Errorf("%s: %+v, %v", name, got, err)
			}
		}
		if _, err := Prepare(data[:min(len(data)/2, 60)], "", 1<<20); err == nil {
			t.Errorf("%s: took a truncated file", name)
		}
	}
}

func TestRefusals(t *testing.T) {
	small := encodePNG(t, image.NewGray(image.Rect(0, 0, 1, 1)))
	claiming := func(width, height uint32) []byte {
		data := bytes.Clone(small)
		binary.BigEndian.PutUint32(data[16:], width)
		binary.BigEndian.PutUint32(data[20:], height)
		binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
		return data
	}
	// A 1 x 1 canvas around a lossless bitstream that claims 16384 x 16384.
	hidden := container(chunk("VP8X", make([]byte, 10)), chunk("VP8L", []byte{0x2f, 0xff, 0xff, 0xff, 0x0f, 0}))
	// A 1 x 1 animation whose first frame claims 32768 x 32768.
	hiddenFrame := container(chunk("VP8X", []byte{0x02}, make([]byte, 9)),
		chunk("ANMF", make([]byte, 6), []byte{0xff, 0x7f, 0, 0xff, 0x7f, 0}, make([]byte, 4), chunk("ALPH", []byte{0})))
	for _, c := range []struct {
		data           []byte
		declared, want string
	}{
		{small, "image/jpeg", "are image/png, not image/jpeg"},
		{small, "image/bmp", "is not one of"},
		{[]byte("<svg/>"), "image/png", "not an image/png image"},
		{nil, "", "not a PNG, JPEG, GIF or WebP"},
		{claiming(MaxSide+1, 1), "", "32769 x 1 px"},
		{claiming(8000, 5001), "", "40 megapixels"},
		{claiming(100, 100), "", "not a valid image/png"},
		{hidden, "", "16384 x 16384 px"},
		{hiddenFrame, "", "32768 x 32768 px"},
	} {
		if _, err := Prepare(c.data, c.declared, 1<<20); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func inlineOf(t *testing.T, source image.Image, limit int) (image.Image, string) {
	t.Helper()
	got, err := Prepare(encodePNG(t, source), "", limit)
	if err != nil || len(got.Inline) > limit || got.Width != source.Bounds().Dx() {
		t.Fatalf("%d bytes inline, width %d, %v", len(got.Inline), got.Width, err)
	}
	if got.Inline == nil {
		return nil, ""
	}
	inline, name, err := image.Decode(bytes.NewReader(got.Inline))
	if err != nil || "image/"+name != got.InlineType {
		t.Fatalf("the copy is %s, not %s: %v", name, got.InlineType, err)
	}
	return inline, name
}

func TestWideImageIsAveraged(t *testing.T) {
	stripes := image.NewGray(image.Rect(0, 0, 2*MaxInlineSide, 1))
	for x := 0; x < len(stripes.Pix); x += 2 {
		stripes.Pix[x] = 200
	}
	inline, name := inlineOf(t, stripes, 1<<20)
	if name != "png" || inline.Bounds().Size() != image.Pt(MaxInlineSide, 1) || color.GrayModel.Convert(inline.At(7, 0)) != (color.Gray{100}) {
		t.Errorf("%s of %v with %v", name, inline.Bounds(), inline.At(7, 0))
	}
}

func TestNoiseIsMadeToFit(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1800, 600))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix[len(noise.Pix)/4:]) // the top stays transparent
	inline, name := inlineOf(t, noise, 60_000)
	if name != "jpeg" {
		t.Fatalf("the copy is %q", name)
	}
	size := inline.Bounds().Size()
	if red, _, _, _ := inline.At(0, 0).RGBA(); size.X >= MaxInlineSide || size.Y != (size.X+1)/3 || red < 0xf000 {
		t.Errorf("a copy of %v on %v", size, inline.At(0, 0))
	}
	if inline, _ := inlineOf(t, noise, 2000); inline != nil {
		t.Errorf("made a useless copy of %v", inline.Bounds())
	}
}

func FuzzPrepare(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Decoding many megapixels is legal, and slow enough for the fuzzer to take it for a hang.
		if config, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && config.Width*config.Height > 3_000_000 && checkSize(config) == nil {
			t.Skip()
		}
		got, err := Prepare(data, "", minInlineSize)
		if err == nil && (len(got.Inline) > minInlineSize || got.Width*got.Height > MaxPixels || !Supports(got.MimeType)) {
			t.Errorf("accepted %+v", got)
		}
	})
}
