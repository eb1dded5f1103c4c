package notebook

import (
	"bytes"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"testing"

	"amkernel/internal/dev/harness"
)

// pictures runs a cell that must quietly give exactly this many inline images, and returns their sizes.
func pictures(t *testing.T, c *harness.Client, code string, want int) (harness.Reply, []image.Point) {
	t.Helper()
	reply := c.Must(code)
	var sizes []image.Point
	for _, block := range reply.Content {
		if block.Type == "image" {
			sizes = append(sizes, decode(t, block.Data))
		}
	}
	if len(sizes) != want || len(reply.Displays) != want || reply.Stderr != "" {
		t.Fatalf("%s\nwant %d images and no warning, got %d: %s", code, want, len(sizes), reply.Text())
	}
	return reply, sizes
}

func decode(t *testing.T, data []byte) image.Point {
	t.Helper()
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return picture.Bounds().Size()
}

func TestMatplotlib(t *testing.T) {
	t.Parallel()
	c := science(t)
	c.Must("%matplotlib inline\nimport matplotlib, matplotlib.pyplot as plt, numpy as np, pandas as pd, seaborn as sns")

	reply, sizes := pictures(t, c, `plt.bar(["a"], [2]); plt.show(); print("after")`, 1)
	same(t, "stdout", reply.Stdout, "after\n")
	same(t, "size", sizes[0], image.Pt(640, 480))
	for _, step := range []struct {
		code   string
		images int
	}{
		{"1", 0},
		{"plt.figure();", 0},
		{"plt.plot([1]); plt.savefig('a.png'); plt.close()", 0},
		{"fig, ax = plt.subplots(); ax.plot([1, 2]); fig", 1},
		{"ax.set_title('later'); fig", 1},
		{"fig, ax = plt.subplots(); display(fig); fig.show(); plt.show(); fig", 1},
		{"fig, ax = plt.subplots(); display(fig); ax.plot([1]);", 2},
		{"pd.DataFrame({'a': [1, 2]}).plot()", 1},
		{"sns.displot([1, 2, 2])", 1},
		{"matplotlib.use('Agg'); plt.plot([1]); plt.show()", 1},
		{"matplotlib.use('TkAgg'); plt.plot([1]); plt.show()", 1},
		{"matplotlib.use('svg'); plt.plot([1]); plt.show(); matplotlib.use('agg')", 1},
	} {
		pictures(t, c, step.code, step.images)
	}

	_, sizes = pictures(t, c, "for inches in (3, 4): plt.figure(figsize=(inches, 3)).text(.5, .5, 'x')", 2)
	same(t, "widths in order", [2]int{sizes[0].X, sizes[1].X}, [2]int{300, 400})
	if _, sizes = pictures(t, c, "plt.plot([1], label='outside'); plt.legend(loc=(1.2, 0));", 1); sizes[0].X <= 640 {
		t.Errorf("the legend was cut off: %v", sizes[0])
	}

	failed := c.Exec("plt.plot([1]); 1 / 0").Expect(t, "failed", "ZeroDivisionError")
	same(t, "figures of a failed cell", len(failed.Displays), 1)
	harness.Contains(t, c.Must(`plt.title(r"$\nonsense$");`).Notice(), "A figure could not be shown")
	pictures(t, c, "1", 0)

	reply, sizes = pictures(t, c, "plt.figure(figsize=(90, 4)).figimage(np.random.default_rng(0).random((400, 9000, 3)));", 1)
	if sizes[0].X > 1568 || len(reply.Line) >= 1_000_000 {
		t.Errorf("inline copy of %v in a reply of %d bytes", sizes[0], len(reply.Line))
	}
	same(t, "the stored original", decode(t, c.ReadArtifact(reply.Displays[0].Artifact)), image.Pt(9000, 400))
}

func TestRichObjects(t *testing.T) {
	t.Parallel()
	c := science(t)
	c.Must(`
from PIL import Image
picture = Image.new("RGB", (30, 20), "red")
def rich(**methods): return type("Rich", (), methods)()
`)
	c.Equal(`import sys; "IPython" in sys.modules`, "false")
	for _, code := range []string{
		"picture",
		"display(picture.convert('CMYK'))",
		"picture.convert('F').show()",
		"rich(_repr_png_=lambda self: picture._repr_png_())",
		"display(rich(_repr_jpeg_=lambda self: picture._repr_jpeg_()))",
		"rich(_repr_mimebundle_=lambda self, **_: {'image/png': picture._repr_png_(), 'text/html': '<b>'})",
		"import IPython.display as ipy; ipy.display(picture)",
		"picture.save('p.png'); ipy.Image('p.png')",
	} {
		_, sizes := pictures(t, c, code, 1)
		same(t, code, sizes[0], image.Pt(30, 20))
	}

	shown := c.Must("ipy.display(ipy.HTML('<b>x</b>'), ipy.SVG('<svg/>'), ipy.Markdown('# x'), {1}); ipy.HTML('<i>')").Displays
	same(t, "displays", len(shown), 5)
	for index, want := range map[int][2]string{0: {"text/html", "<b>x</b>"}, 1: {"image/svg+xml", "<svg/>"}, 4: {"text/html", "<i>"}} {
		stored := shown[index].Artifact
		same(t, "artifact", [2]string{stored.DeclaredMimeType, string(c.ReadArtifact(stored))}, want)
	}
	same(t, "Markdown", string(shown[2].Value), `"# x"`)
	text, _ := reprForm(t, shown[3].Value)
	same(t, "a set", text, "{1}")

	c.Must("broken = rich(_repr_png_=lambda self: b'not a picture')")
	harness.Contains(t, c.Must("broken").Notice(), "could not be displayed")
	c.Exec("display(broken)").Expect(t, "failed", "DisplayError")
}
