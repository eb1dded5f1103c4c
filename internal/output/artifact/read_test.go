package artifact

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestServedTypes(t *testing.T) {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 9, 9))); err != nil {
		t.Fatal(err)
	}
	picture := encoded.String()
	store := newStore(t, 1<<30)
	for _, c := range []struct {
		declared, content, served string
		isText                    bool
	}{
		{"text/csv; charset=utf-8", "a,é", textType, true},
		{"text/plain", "", textType, true},
		{"text/plain", "bad \xff", textType, false},
		{"text/plain", strings.Repeat("\n", PartSize), textType, true},
		{"text/plain", strings.Repeat("\x00", PartSize/2), textType, false},
		{"TEXT/HTML", "<script>", binaryType, false},
		{"image/svg+xml", "<svg/>", binaryType, false},
		{"application/json", `{"a":1}`, jsonType, true},
		{"application/geo+json", `[]`, jsonType, true},
		{"application/json", `{"a":`, binaryType, false},
		{"application/json", "\"\xff\"", binaryType, false},
		{ManifestType, `{"version":1}`, jsonType, true},
		{"image/png", picture, "image/png", false},
		{"image/png", picture[:len(picture)-20], binaryType, false},
		{"image/jpeg", picture, binaryType, false},
		{"", "plain", binaryType, false},
	} {
		ref := store.put(t, c.declared, c.content)
		content, err := store.Read(ref.URI)
		if err != nil || ref.MimeType != c.served || content.MimeType != c.served || content.IsText != c.isText ||
			string(content.Data) != c.content || content.Data == nil || ref.Representation != Raw {
			t.Errorf("%s %.20q: %+v, text %v, %v", c.declared, c.content, ref, content.IsText, err)
		}
	}
}

func TestManifest(t *testing.T) {
	for _, c := range []struct{ size, chunk, parts int }{{PartSize + 1, 1 << 20, 2}, {2 * PartSize, 77777, 2}, {2*PartSize + 5, 3 * PartSize, 3}} {
		data := make([]byte, c.size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		store := newStore(t, 1<<30)
		w, err := store.NewBatch().Create("big.csv", "text/csv")
		if err != nil {
			t.Fatal(err)
		}
		for chunk := range slices.Chunk(data, c.chunk) {
			_, _ = w.Write(chunk)
		}
		ref, err := w.Commit()
		if err != nil || ref.Representation != Manifest || ref.MimeType != ManifestType || ref.SHA256 != hexSum(data) {
			t.Fatalf("%+v, %v", ref, err)
		}

		var m manifest
		content, _ := store.Read(ref.URI)
		if err := json.Unmarshal(content.Data, &m); err != nil || len(m.Parts) != c.parts || m.SHA256 != ref.SHA256 {
			t.Fatalf("manifest %s: %v", content.Data, err)
		}
		var joined []byte
		for _, part := range m.Parts {
			content, err := store.Read(part.URI)
			if err != nil || content.IsText || part.Offset != int64(len(joined)) || part.Size != int64(len(content.Data)) || part.SHA256 != hexSum(content.Data) {
				t.Fatalf("part %+v: %v", part, err)
			}
			joined = append(joined, content.Data...)
		}
		reader, size, err := store.Open(ref.URI)
		if err != nil {
			t.Fatal(err)
		}
		whole, _ := io.ReadAll(reader)
		_ = reader.Close()
		if !bytes.Equal(joined, data) || !bytes.Equal(whole, data) || size != int64(len(data)) {
			t.Error("read back other bytes")
		}

		data[len(data)-1]++
		if err := os.WriteFile(store.file(ref), data, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, uri := range []string{ref.URI, m.Parts[c.parts-1].URI} {
			if _, err := store.Read(uri); !errors.Is(err, ErrCorrupt) {
				t.Errorf("after a change, %s: %v", uri, err)
			}
		}
	}
}

func hexSum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func TestNamesAndTypes(t *testing.T) {
	for name, valid := range map[string]bool{
		"résumé 1.csv": true, strings.Repeat("語", 255): true,
		"": false, strings.Repeat("a", 256): false, "a/b": false, "a\nb": false, "a\u0085": false, "\xff": false,
	} {
		if err := CheckName(name); (err == nil) != valid {
			t.Errorf("name %q: %v", name, err)
		}
	}
	for mimeType, valid := range map[string]bool{
		"text/csv": true, "Text/Plain; charset=UTF-8": true,
		"csv": false, "text/": false, "text/plain\r\n": false, "a/b/c": false, "a/" + strings.Repeat("b", 300): false,
	} {
		if err := CheckMimeType(mimeType); (err == nil) != valid {
			t.Errorf("type %q: %v", mimeType, err)
		}
	}
}

func FuzzURI(f *testing.F) {
	store := newStore(f, 1<<30)
	ref := store.put(f, "", strings.Repeat("x", PartSize+1))
	for _, suffix := range []string{"-part-1", "-part-2", "-part--1", "-part-01", "-part-+1", "-part-", "/../x", "\x00"} {
		f.Add(suffix)
	}
	f.Fuzz(func(t *testing.T, suffix string) {
		_, err := store.Read(ref.URI + suffix)
		if known := suffix == "" || suffix == "-part-0" || suffix == "-part-1"; known && err != nil || !known && !errors.Is(err, ErrNotFound) {
			t.Errorf("suffix %q: %v", suffix, err)
		}
	})
}
