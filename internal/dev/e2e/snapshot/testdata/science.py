# Topics for generated sessions that need TEST_SCIENCE_PYTHON; topics_test.go says how to read this file.

# %% a response that is still streaming
# loses: response
import requests, socket, threading
def serve_once(listener):
    with listener, listener.accept()[0] as peer:
        peer.recv(9999); peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n" + b"0123456789" * 500)
def stream():
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve_once, args=[listener]).start()
    return requests.get("http://127.0.0.1:%d" % listener.getsockname()[1], stream=True)
response = stream()
# step
response.raw.read(7).decode()

# %% views of arrays
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
grid = np.asfortranarray(np.arange(600.0).reshape(20, 30)); column, flipped, bits = grid[:, 3], grid[::-1, ::2].T, grid[:, 0].view("u8")
line = np.zeros(200_000); windows, repeated = sliding_window_view(line, 400), np.broadcast_to(line, (5000, 200_000))
things = np.array([[1], "a", None, (2, 3)], object); tail = things[1:]; masked = np.ma.masked_less(column, 100, copy=False)
raw = bytearray(16); over_raw = np.frombuffer(raw, "u2", offset=2)
stamps = np.array(["2020-01-01", "NaT"], "M8[D]"); records = np.zeros(3, [("a", "i4"), ("b", "f8")]).view(np.recarray); field = records["b"]
# step
grid += 1; [column.sum(), flipped[0, 0], int(bits[1]), masked.sum(), grid.flags.f_contiguous, grid.flags.owndata, column.base is grid]
# step
line[399] += 1; [windows[0].sum(), windows[399].sum(), repeated[4999, 399], windows.flags.writeable]
# step
things[2] = [str(things[2])]; raw[2] += 1; field += 1; repr((tail, over_raw, stamps, records))

# %% functions of libraries
import numpy as np, scipy.special, scipy.stats
from numpy.random import rand
np.random.seed(3); generator = np.random.default_rng(4)
how = {"mean": np.mean, "sum": np.sum, "add": np.add.reduce, "norm": np.linalg.norm, "expit": scipy.special.expit, "cdf": scipy.stats.norm.cdf, "frozen": scipy.stats.norm(1).pdf}
# step
[repr([f(np.ones(2)) for f in how.values()]), how["mean"] is np.mean, rand(), generator.random()]

# %% settings of libraries
import matplotlib, numpy as np, pandas as pd, polars as pl, sklearn
pd.set_option("display.precision", 2); np.set_printoptions(precision=3, suppress=True); np.seterr(divide="raise")
matplotlib.rcParams["lines.linewidth"] = 7; pl.Config.set_float_precision(1); sklearn.set_config(print_changed_only=True, assume_finite=True)
# step
[str(pd.Series([1 / 3])), str(np.array([1 / 3, 1e-9])), matplotlib.rcParams["lines.linewidth"], str(pl.Series([1 / 3])), sklearn.get_config()["assume_finite"]]
# step
np.ones(1) / 0

# %% frames that share memory until one is written to
import numpy as np, pandas as pd
frame = pd.DataFrame({"a": np.arange(100.0), "n": np.arange(100), "s": ["x", "y"] * 50, "o": [[1]] * 100, "t": pd.date_range("2020", periods=100, tz="Europe/Paris"), "c": pd.Categorical(["u", "v"] * 50), "m": pd.array([1, None] * 50)})
lazy_copies = [(frame.iloc[:50], frame["a"], frame.set_index("n"), frame["n"]) for _ in range(60)]
by_kind, labels = frame.groupby("s"), pd.Index(frame["n"])
# step
part, series, indexed, integers = lazy_copies.pop(); part.iloc[0, 0] = -1.0; series.iloc[1] = -2.0; integers.iloc[0] = 9
[frame["a"].sum(), indexed["a"].sum(), int(indexed.index[0]), int(labels[0]), lazy_copies[0][1].sum()]
# step
frame.iloc[2, 0] += 1; [frame.tail(2).to_csv(), lazy_copies[0][0]["a"].sum(), by_kind["n"].sum().tolist()]

# %% polars and Arrow
import polars as pl, pyarrow as pa
chunked = pl.concat([pl.DataFrame({"k": [1, 2], "v": ["a", "b"]})] * 2, rechunk=False); doubled = pl.col("k") * 2
table = pa.table({"n": pa.array(range(100_000))}); slices = [table.slice(n, 2) for n in range(500)]
# step
chunked = pl.concat([chunked, chunked.head(1).with_columns(doubled)], rechunk=False); [chunked.rows(), slices.pop().to_pylist()]

# %% SciPy and scikit-learn
import numpy as np, scipy.sparse, scipy.spatial
from sklearn import linear_model, pipeline, preprocessing, tree
points = np.random.default_rng(0).random((30, 2)); sides = points[:, 0] > 0.5
models = [pipeline.make_pipeline(preprocessing.FunctionTransformer(lambda x: 2 * x), tree.DecisionTreeClassifier(random_state=0)).fit(points, sides)]
learner = linear_model.SGDClassifier(random_state=0).partial_fit(points, sides, [False, True])
sparse, nearest = scipy.sparse.csr_array(points), scipy.spatial.KDTree(points)
# step
learner.partial_fit(points, sides); sparse.data *= 2; [models[0].predict(points).tolist(), learner.coef_.tolist(), sparse.sum(), int(nearest.query([0, 0])[1])]

# %% PyTorch
import numpy as np, torch
torch.manual_seed(5); torch.set_printoptions(precision=2)
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__(); self.layer = torch.nn.Linear(3, 1)
    def forward(self, x): return self.layer(x)
net = Net(); loss = net(torch.ones(3)).sum(); loss.backward()
images = torch.zeros(500, 784); rows = list(images); as_array = images[1].numpy()
lender = np.zeros(8); borrower = torch.from_numpy(lender[2:]); scattered = torch.eye(2).to_sparse()
# step
before = loss.item(); loss = net(torch.rand(3)).sum(); loss.backward(); [before, repr(net.layer.weight.grad), loss.requires_grad]
# step
images += 1; lender += 1; [rows[499].sum().item(), float(as_array[0]), borrower.tolist(), scattered.to_dense().tolist(), loss.is_leaf]

# %% DuckDB in memory
import duckdb
duckdb.sql("create table hidden as select 1::hugeint as n; create view doubled as select 2 * n as n from hidden")
duck = duckdb.connect(); duck.sql("create sequence ids; create table t (id int primary key default nextval('ids'), v text)"); second = duck.cursor()
# step
duckdb.sql("insert into hidden select count(*) from hidden"); duckdb.sql("from doubled").fetchall()
# step
duck.sql("insert into t (v) values ('x')"); second.sql("from t").fetchall()

# %% a result that DuckDB has yet to hand over
# loses: <unfetched rows of pending>
import duckdb
pending = duckdb.connect(); pending.execute("from range(1000)");
# step
pending.fetchone()

# %% SQLAlchemy
# loses: Base User engine
from sqlalchemy import create_engine, orm
class Base(orm.DeclarativeBase): pass
class User(Base):
    __tablename__ = "users"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
engine = create_engine("sqlite://"); Base.metadata.create_all(engine)
# step
with orm.Session(engine) as session:
    session.add(User()); session.commit(); print(session.query(User).count())
del session

# %% arrays in shared memory
# loses: over_shared shared_tensor
import multiprocessing, numpy as np, torch
over_shared, shared_tensor = np.frombuffer(multiprocessing.RawArray("d", 4)), torch.zeros(2).share_memory_()
# step
over_shared += 1; shared_tensor += 1; [over_shared.tolist(), shared_tensor.tolist()]

# %% a progress bar that has finished
import io, tqdm
for _ in (bar := tqdm.tqdm(iter([1, 2, 3]), total=3, file=io.StringIO())): pass
# step
bar.close(); [bar.n, bar.total, str(bar)[:4]]
