"""When a frozen copy is worth its cost (Linux)."""

from __future__ import annotations

from time import monotonic, process_time

from amkernel._state.usage import PAGE, available_bytes, faults_and_system_time, resident_bytes, running_and_waiting

# Checkpoints of large kernels may take a tenth of the running time. This is the share for the costs that can be
# counted here; the rest is for those that cannot, such as ending the last copy and huge pages that stay split.
SHARE = 0.05

_SMALL = 512 << 20
_SPACING = 0.1
_SLOWEST_FAULT = 20e-6  # seconds to copy one page, with room for virtual machines


class Budget:
    """A copy costs the clone, and then a page fault for the first write to each page.

    That is known only afterwards, so a copy waits until the budget holds what the last one cost.
    """

    def __init__(self) -> None:
        self._last = -_SPACING
        self._balance = SHARE * process_time()  # stands for the cells that ran before this existed
        self._last_cost = 0.0
        self._large_pages = 0  # the kernel's size at the last look, if large
        self._shared_pages = 0  # those that may still fault
        self._usage = 0, 0.0
        self._turns = 0, 0

    def allows(self) -> bool:
        if monotonic() - self._last < _SPACING:
            return False
        size = resident_bytes()
        self._large_pages = size // PAGE if size >= _SMALL else 0
        return size < _SMALL or (self._balance >= self._last_cost and available_bytes() >= size)

    def record_copy(self, began: float) -> None:
        self._last = began
        self._shared_pages = self._large_pages
        if self._large_pages:
            self._last_cost = monotonic() - began
            self._balance -= self._last_cost
            self._usage, self._turns = faults_and_system_time(), running_and_waiting()

    def record_cell(self, seconds: float) -> None:
        cost = self._fault_seconds() if self._shared_pages else 0
        self._last_cost += cost
        self._balance += SHARE * max(seconds - cost, 0) - cost

    def _fault_seconds(self) -> float:
        """An upper estimate: the system does not tell copied pages from new ones."""
        before, self._usage = self._usage, faults_and_system_time()
        faults, seconds = self._usage[0] - before[0], self._usage[1] - before[1]
        copied = min(faults, self._shared_pages)
        self._shared_pages -= copied
        return copied * min(seconds / max(faults, 1), _SLOWEST_FAULT) * self._slowdown()

    def _slowdown(self) -> float:
        """On a busy machine a second of processor time takes more than a second of the cell's."""
        before, self._turns = self._turns, running_and_waiting()
        return 1 + (self._turns[1] - before[1]) / max(self._turns[0] - before[0], 1)
