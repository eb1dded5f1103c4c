"""PyTorch tensors. Pickle would copy the whole storage for each view, and drop gradients and hooks."""

from __future__ import annotations

import functools
import sys
from typing import Any

from amkernel._by_value.base import Call, Reduction, in_two_steps
from amkernel._state import arrays
from amkernel._state.chunks import Bulk, Filler
from amkernel._state.reasons import Refusal


class Saver:
    def __init__(self, memory: arrays.Memory) -> None:
        self._memory = memory
        self._storages: dict[tuple[int, int], object] = {}

    def reduce(self, tensor: Any) -> Reduction:
        torch = sys.modules["torch"]
        grad = tensor.grad if tensor.is_leaf or tensor.retains_grad else None
        state = grad, list((tensor._backward_hooks or {}).values())
        if not _is_plain(tensor):
            return in_two_steps(arrays.same, (Call(*_only_call(tensor)),), fill, (*state, {}))
        if tensor.is_shared():
            raise Refusal(arrays.SHARED)
        layout = tensor.dtype, tensor.storage_offset(), tuple(tensor.shape), tensor.stride(), tensor.is_conj()
        role = "parameter" if type(tensor) is torch.nn.Parameter else "leaf" if tensor.is_leaf else "result"
        arguments = torch, self._storage(tensor.untyped_storage()), layout, role, tensor.requires_grad
        return in_two_steps(create, arguments, fill, (*state, vars(tensor)))

    def _storage(self, storage: Any) -> object:
        """One object for each storage, which unpickles as a tensor of its bytes."""
        key = start, size = storage.data_ptr(), storage.nbytes()
        if not size:
            return None
        if key not in self._storages:
            borrowed = None if storage.resizable() else self._memory.array_over(start, size)
            self._storages[key] = Call(borrow, *borrowed, size) if borrowed else _Storage(storage)
        return self._storages[key]


class _Storage:
    def __init__(self, storage: Any) -> None:
        self._storage = storage

    def __reduce__(self) -> Reduction:
        return load_bytes, (self._storage.nbytes(), Bulk(_memory_at(self._storage.data_ptr(), self._storage.nbytes())))


def _is_plain(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout is not torch.strided:
        return False
    return tensor.device.type == "cpu" and not (tensor.is_quantized or tensor.is_nested or tensor.is_neg())


def _only_call(tensor: Any) -> tuple[Any, ...]:
    function, arguments = tensor.__reduce_ex__(5)
    return (function, *arguments)


def _memory_at(address: int, size: int) -> memoryview:
    import ctypes

    return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")


def load_bytes(size: int, content: Filler) -> Any:
    torch = sys.modules["torch"]
    with torch.no_grad():
        data = torch.zeros(size, dtype=torch.uint8, device="cpu")
    content(_memory_at(data.data_ptr(), size))
    return data


def borrow(array: Any, offset: int, size: int) -> Any:
    return sys.modules["torch"].from_numpy(sys.modules["numpy"].frombuffer(arrays.memory_of(array), "u1", size, offset))


def create(torch: Any, data: Any, layout: tuple[Any, ...], role: str, requires_grad: bool) -> Any:
    dtype, offset, shape, strides, conjugate = layout
    if data is None:
        tensor = torch.empty_strided(shape, strides, dtype=dtype, device="cpu")
    else:
        tensor = torch.empty(0, dtype=dtype, device="cpu").set_(data.untyped_storage(), offset, shape, strides)
    tensor = tensor.conj() if conjugate else tensor
    if role == "parameter":
        return torch.nn.Parameter(tensor, requires_grad)
    if role == "leaf":
        return tensor.requires_grad_(requires_grad)
    with torch.enable_grad():
        return _graph_stand_in().apply(torch.zeros(0, requires_grad=True), [tensor])


@functools.cache
def _graph_stand_in() -> Any:
    """As a leaf, a restored loss would accept backward() and train nothing."""

    def backward(*_: object) -> None:
        raise RuntimeError("this tensor was restored without the graph that computed it; compute it again")

    methods = {"forward": staticmethod(lambda _context, _anchor, held: held[0]), "backward": staticmethod(backward)}
    function = sys.modules["torch"].autograd.Function
    return type(function)("Restored", (function,), methods)


def fill(tensor: Any, state: tuple[Any, list[Any], dict[str, Any]]) -> None:
    grad, hooks, attributes = state
    if grad is not None:
        if not tensor.is_leaf:
            tensor.retain_grad()
        tensor.grad = grad
    for hook in hooks:
        tensor.register_hook(hook)
    vars(tensor).update(attributes)
