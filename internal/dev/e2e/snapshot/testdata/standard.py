# Topics for generated sessions; topics_test.go says how to read this file. These need only the standard library.

# %% shared objects
items = [1]; box = {"items": items, "self": None}; box["self"] = box; pair = (items, box); tags = {"a"}; all_tags = [tags]
# step
items.append(len(items)); [box["items"], pair[0] is items, box["self"] is box]
# step
tags.add(str(len(tags))); sorted(all_tags[0])

# %% markers and defaults
MISSING, UNSET = object(), "not set"
def describe(value=MISSING, other=UNSET, seen=[]):
    seen.append(1)
    return [value is MISSING, other is UNSET, len(seen)]
# step
describe()

# %% classes
import dataclasses, enum, typing
class Suit(enum.Enum): CLUBS = 1; HEARTS = 2
@dataclasses.dataclass
class Card:
    suit: Suit
    marks: list = dataclasses.field(default_factory=list)
    dealt: typing.ClassVar[int] = 0
class Frozen:
    __slots__ = ("value", "unset")
    def __init__(self, value): object.__setattr__(self, "value", value)
    def __setattr__(self, name, value): raise AttributeError(name)
Span = typing.NamedTuple("Span", [("low", int), ("high", int)])
hand, ice, span = [Card(Suit.CLUBS)], Frozen([0]), Span(1, 2)
# step
Card.dealt += 1; hand.append(Card(Suit.HEARTS, [Card.dealt])); [repr(hand), hand[0].suit is Suit.CLUBS, type(hand[0]) is Card]
# step
ice.value.append(1); [ice.value, hasattr(ice, "unset"), span._replace(low=0) == Span(0, 2), sorted(vars(Frozen))]

# %% objects that notice being looked at
looks = []
class Spy:
    def __getattr__(self, name):
        looks.append(name); raise AttributeError(name)
class Options(dict):
    def __init__(self, **given): super().__init__(given); self.__dict__ = self
    def items(self): looks.append("items"); return super().items()
class Stack(list):
    def __iter__(self): looks.append("iter"); return super().__iter__()
spy, options, stack = Spy(), Options(depth=1), Stack([1]); spy.name = "s"
# step
options.depth += 1; stack.append(options["depth"]); [looks, spy.name, stack[:]]

# %% objects that change when they are pickled
# loses in the live kernel: meter
class Meter:
    readings = 0
    def __getstate__(self):
        self.readings += 1
        return {}
meter = Meter()
# step
meter.readings

# %% closures
def make_counter():
    count = 0
    def bump():
        nonlocal count
        count += 1
        return count
    return bump, lambda: count
bump, peek = make_counter()
# step
[bump(), peek()]

# %% values of the standard library
import array, collections, datetime, fractions, functools, io, pathlib, re, uuid
tally, recent, groups = collections.Counter("abca"), collections.deque([1], 3), collections.defaultdict(list)
buffer, numbers, cursor = io.StringIO("x"), array.array("i", [1]), iter(list(range(1000)))
odds = [datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), fractions.Fraction(1, 3), pathlib.PurePosixPath("a/b"), uuid.UUID(int=5), re.match("a+", "aab"), functools.partial(max, 3), ValueError("v"), range(3), 2j]
# step
tally.update("ab"); recent.append(next(cursor)); groups[len(groups)].append(1); repr((tally, recent, groups))
# step
buffer.write("y"); numbers.append(buffer.tell()); [buffer.getvalue(), list(numbers), repr(odds)]

# %% workers that have ended
import concurrent.futures, multiprocessing.pool
with multiprocessing.pool.ThreadPool(1) as pool, concurrent.futures.ThreadPoolExecutor(1) as executor:
    futures = [executor.submit(abs, -1)]
# step
pool.join(); executor.shutdown(); futures[0].result()
# step
pool.map(abs, [1])
# step
executor.submit(abs, 1)

# %% seeds and settings
import decimal, logging, os, random, sys, warnings
random.seed(7); decimal.getcontext().prec = 5; os.environ["STAGE"] = "0"
logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(levelname)s %(message)s")
warnings.filterwarnings("error", "strict")
def warn_once(): warnings.warn("strict", UserWarning)
# step
[random.random(), str(decimal.Decimal(1) / 3)]
# step
os.environ["STAGE"] += "1"; logging.info(os.environ["STAGE"])
# step
warn_once()

# %% a module of the workspace
with open("mine.py", "w") as source:
    source.write("import threading\nLOCK = threading.Lock()\nROWS, CONF, total = [], {'n': 0}, 0\n"
                 "class Registry:\n    known = []\n"
                 "def add(row, conf=CONF):\n    global total\n    total += row; conf['n'] += 1; ROWS.append(row); Registry.known.append(row)\n")
import mine
from mine import CONF, add
# step
add(len(mine.ROWS) + 1); [mine.ROWS, mine.total, CONF, CONF is mine.CONF, mine.Registry.known]

# %% SQLite in memory
import sqlite3
db = sqlite3.connect(":memory:"); db.row_factory = sqlite3.Row
db.executescript("pragma foreign_keys = on; create table t (id integer primary key, v); create table u (t references t); insert into t (v) values (0)")
writer, first_row = db.cursor(), db.execute("select id, v from t").fetchone()
# step
writer.execute("insert into t (v) select count(*) from t"); db.commit(); [[dict(row) for row in db.execute("select * from t")], dict(first_row)]
# step
db.execute("insert into u values (-1)") if db.execute("pragma foreign_keys").fetchone()[0] == 0 else "checked"

# %% what belongs to the process
# loses: numbers_to_come shared_numbers
import multiprocessing
numbers_to_come, shared_numbers = (n for n in range(1000)), multiprocessing.RawArray("d", 2)
# step
shared_numbers[0] += 1; [next(numbers_to_come), shared_numbers[0]]
