package notebook

import (
	"fmt"
	"runtime"
	"testing"

	"amkernel/internal/dev/harness"
)

const pointCell = `
from __future__ import annotations
import dataclasses, inspect, multiprocessing, pickle, typing
from concurrent.futures import ProcessPoolExecutor

@dataclasses.dataclass
class Point:
    x: int
    next: typing.Optional[Point] = None

rate = 3
def scale(point): return Point(point.x * rate)
points = [Point(1), Point(2)]
`

func TestClassesFromCells(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t)
	c.Must(pointCell)
	c.Equal("pickle.loads(pickle.dumps(points)) == points", "true")
	c.Equal("typing.get_type_hints(Point) == {'x': int, 'next': typing.Optional[Point]}", "true")
	harness.Contains(t, c.Must("inspect.getsource(Point)").Value(), `class Point:\n    x: int\n`)

	methods := []string{"spawn", "fork", "forkserver"}
	if runtime.GOOS == "windows" {
		methods = methods[:1]
	}
	for _, method := range methods {
		c.Must(fmt.Sprintf("context = multiprocessing.get_context(%q)", method))
		c.Equal("with context.Pool(2) as pool: out = pool.map(scale, points)\nout == [Point(3), Point(6)]", "true")
		c.Equal("with ProcessPoolExecutor(2, context) as pool: out = list(pool.map(scale, points))\n[p.x for p in out]", "[3,6]")
	}
}

func TestJoblibAndScikitLearn(t *testing.T) {
	t.Parallel()
	c := science(t)
	c.Must(pointCell)
	c.Equal("import joblib\njoblib.Parallel(2)(map(joblib.delayed(scale), points)) == [Point(3), Point(6)]", "true")

	fitted := c.Must("from sklearn.linear_model import Ridge\nRidge(alpha=2).fit([[0], [1]], [0, 1])")
	text, _ := reprForm(t, fitted.Result.Result)
	same(t, "a model", text, "Ridge(alpha=2)")
	same(t, "displays", len(fitted.Displays), 0)
}
