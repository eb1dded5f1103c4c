package checkpoint

import (
	"fmt"
	"runtime"
	"testing"

	"amkernel/internal/dev/harness"
)

const definitions = `
import dataclasses, math, multiprocessing
from concurrent.futures import ProcessPoolExecutor
offset = 10
@dataclasses.dataclass
class Point:
    x: "int"
    def moved(self): return Point(self.x + offset)
def move(point): return point.moved()
points, moved = [Point(1), Point(2)], [Point(11), Point(12)]`

func TestPoolsRunWhatCellsDefine(t *testing.T) {
	methods := []string{"spawn", "fork", "forkserver"}
	if runtime.GOOS == "windows" {
		methods = methods[:1]
	}
	for _, method := range methods {
		t.Run(method, func(t *testing.T) {
			c := serve(t)
			c.Must(definitions)
			work := fmt.Sprintf(`
with multiprocessing.get_context(%[1]q).Pool(2) as pool:
    assert pool.map(move, points) == moved
with ProcessPoolExecutor(2, multiprocessing.get_context(%[1]q)) as pool:
    roots = list(pool.map(lambda point: math.isqrt(point.x), moved))
del pool
roots`, method)
			c.Equal(work, "[3,3]")
			c.Must("offset = 0")
			expectValue(t, restore(c, 2, work), "[3,3]")
		})
	}
}

func TestJoblib(t *testing.T) {
	c := serveScience(t)
	c.Must(definitions)
	c.Equal(`
from joblib import Parallel, delayed
[Parallel(2, backend=name)(delayed(move)(p) for p in points) == moved for name in ("loky", "multiprocessing")]`, "[true,true]")
}

func TestIntrospectionBeforeAndAfterARestore(t *testing.T) {
	c := serve(t)
	c.Must(definitions)
	const inspect = `
import inspect, pickle, typing
assert pickle.loads(pickle.dumps(points)) == points and dataclasses.asdict(points[0]) == {"x": 1}
assert typing.get_type_hints(Point) == {"x": int}
inspect.getsource(Point) + inspect.getsource(move)`
	before := c.Must(inspect).Value()
	harness.Contains(t, before, "class Point:", "def moved(self)", "def move(point)")
	expectValue(t, restore(c, 1, inspect), before)
}

func TestALibrarysModelClassesAreRestored(t *testing.T) {
	c := serveScience(t)
	c.Must(`
import attrs, pydantic
class User(pydantic.BaseModel):
    age: int = 0
    @pydantic.field_validator("age")
    @classmethod
    def positive(cls, age): return abs(age)
@attrs.define
class Team:
    members: list = attrs.Factory(list)
team = Team([User(age=3)])`)
	c.Exec(segfault)
	expectValue(t, restore(c, 1, `team == Team([User(age="-3")]), team.members[0].model_dump()`), `[true,{"age":3}]`)
}
