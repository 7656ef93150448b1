"""Plays the worker for the interpreter: it writes the hidden parameter of kernels/guard.h, launches
a batch or a group, and reads the report."""

import math
import struct
from dataclasses import dataclass

from accesses import ASSERTION, READ, TRAP
from machine import Machine
from memory import GLOBAL_START, Fault
from program import COALESCES, HAS_CHECKS, NEEDS_RANGES
from syntax import align, lay_out

TABLE, GUARD = struct.Struct("<QI4x"), struct.Struct("<QQQQIHH")
MEMBER, RANGE, REPORT = struct.Struct("<4I"), struct.Struct("<QQ"), struct.Struct("<IHHqQI100s")
MAX_RANGES, READ_ONLY = 129, 1 << 63
EPOCH, LAUNCH_INDEX = 0x5_0000_0007, 3
SLOT_GAP = 1 << 20


@dataclass(frozen=True)
class Slot:
    data: bytes
    is_read_only: bool = False


@dataclass
class Violation:
    kind: int
    line: int
    size: int = 0
    offset: int = 0  # from the origin, or the address itself if there is no origin
    origin: int | str | None = None  # a parameter's index or a variable's name
    text: str = ""


def three(shape):
    return (*shape, 1, 1)[:3] if isinstance(shape, tuple) else (shape, 1, 1)


def scalar_bytes(value, size):
    if isinstance(value, float):
        return struct.pack("<f" if size == 4 else "<d", value)
    return value if isinstance(value, bytes) else (value % 256**size).to_bytes(size, "little")


class Batch:
    """An argument is a Slot, a number, the bytes of a struct, or None for an absent slot. Arguments
    past the kernel's last parameter are further slots of the batch."""

    def __init__(self, device, arguments, grid=1, traps=False):
        self.device, self.arguments, self.grid, self.traps = device, arguments, three(grid), traps
        allocate = device.machine.memory.allocate
        self.slots = {
            index: allocate(slot.data, is_read_only=slot.is_read_only, gap=device.slot_gap())
            for index, slot in enumerate(arguments)
            if isinstance(slot, Slot)
        }
        # The flag was set in an earlier epoch, which differs only in its upper half.
        self.flag = allocate((EPOCH - 2**32).to_bytes(8, "little"), gap=device.slot_gap())
        self.report = allocate(bytes(REPORT.size), gap=device.slot_gap())

    def stop(self):
        self.flag.data[:] = EPOCH.to_bytes(8, "little")

    @property
    def is_stopped(self):
        return self.flag.data == EPOCH.to_bytes(8, "little")

    @property
    def contents(self):
        return {index: bytes(slot.data) for index, slot in self.slots.items()}

    def size_of(self, index):
        slot = self.slots.get(index)
        return len(slot.data) | READ_ONLY * slot.is_read_only if slot else 0

    def own_parameters(self):
        params = self.device.program.original.functions[self.device.kernel.symbol].params
        offsets, size = lay_out(params)
        data = bytearray(size)
        for index, param in enumerate(params):
            value = self.slots[index].start if index in self.slots else self.arguments[index] or 0
            start = offsets[param.name]
            data[start : start + param.size] = scalar_bytes(value, param.size)
        return bytes(data)

    def parameters(self):
        """Returns what an entry of a table holds after its penstock_member."""
        kernel, data = self.device.kernel, self.own_parameters()
        if not self.device.has_hidden_parameter:
            return data
        data = data.ljust(align(len(data), 8), b"\0") + TABLE.pack(0, 0)
        if not kernel.features & HAS_CHECKS:
            return data
        ranges = [RANGE.pack(slot.start, self.size_of(i)) for i, slot in self.slots.items()]
        ranges = [*ranges, RANGE.pack(0, 0)] if kernel.features & NEEDS_RANGES else []
        addresses = self.flag.start, EPOCH, self.report.start, self.device.heap.start
        data += GUARD.pack(*addresses, len(ranges), LAUNCH_INDEX, self.traps)
        data += b"".join(struct.pack("<Q", self.size_of(i)) for i in range(len(kernel.params)))
        return data + b"".join(ranges)

    def is_bad(self, violation, alignment):
        if violation.origin is None:
            try:
                self.device.machine.memory.view(violation.offset, violation.size, violation.kind)
            except Fault:
                return True
            return violation.offset % alignment or not any(
                0 <= violation.offset - slot.start < len(slot.data) for slot in self.slots.values()
            )
        size = self.size_of(violation.origin)
        if isinstance(violation.origin, str):
            size = self.device.variable_sizes[violation.origin]
        is_inside = 0 <= violation.offset <= size % READ_ONLY - violation.size
        is_refused = violation.kind != READ and size & READ_ONLY
        return not is_inside or is_refused or violation.offset % alignment

    @property
    def violation(self):
        """Returns None, or the first of the reported check's accesses that is wrong."""
        key, launch, kind, address, size, line, text = REPORT.unpack(self.report.data)
        if key == 0:
            assert not any(self.report.data), "the report has no key"
            return None
        assert self.is_stopped and launch == LAUNCH_INDEX
        for site in (site for site in self.device.program.sites if site.key == key):
            if (kind or site.kind) == TRAP:
                return Violation(TRAP, site.line)
            if (kind or site.kind) == ASSERTION:
                return Violation(ASSERTION, line, text=text.split(b"\0")[0].decode())
            origin = site.param - 1 if site.param else site.variable or None
            offset = (address + site.offset + 2**63) % 2**64 - 2**63
            found = Violation(kind or site.kind, site.line, size or site.size, offset, origin)
            if self.is_bad(found, site.alignment or 1):
                return found
        raise AssertionError(f"no site with the key {key} is wrong at {address:#x}")


class Device:
    """One kernel, loaded. Slots get the same addresses whichever version of it is run."""

    def __init__(self, program, name, is_original=False):
        self.program, self.kernel = program, program.kernels[name]
        self.machine = Machine(program.original if is_original else program.guarded)
        # A guarded kernel has to zero what it has not written itself, to give the same results.
        if is_original:
            self.machine.unset_byte = b"\0"
        self.has_hidden_parameter = not is_original and bool(
            self.kernel.features & HAS_CHECKS or self.kernel.flags & COALESCES
        )
        self.variable_sizes = {site.variable: site.variable_size for site in program.sites}
        self.heap = self.machine.memory.allocate(bytes(16), gap=self.slot_gap())

    def slot_gap(self):
        used = self.machine.memory.end - GLOBAL_START
        return align(used + SLOT_GAP // 2, SLOT_GAP) + 256 - used

    def start(self, grid, block, arguments, **limits):
        declared = self.machine.module.functions[self.kernel.symbol].params
        if self.has_hidden_parameter:
            size = TABLE.size
            if self.kernel.features & HAS_CHECKS:
                size += GUARD.size + 8 * len(self.kernel.params)
            size += RANGE.size * MAX_RANGES * bool(self.kernel.features & NEEDS_RANGES)
            assert declared[-1].size == size and declared[-1].alignment == 8
            arguments = arguments.ljust(lay_out(declared)[1], b"\xee")
        self.machine.launch(self.kernel.symbol, grid, three(block), arguments, **limits)

    def launch(self, batch, block=1, **limits):
        self.start(batch.grid, block, batch.parameters(), **limits)
        return batch

    def launch_group(self, batches, block=1, **limits):
        """The launch's own parameters are garbage, except for the table."""
        assert self.kernel.flags & COALESCES
        entries = [MEMBER.pack(*b.grid, math.prod(b.grid)) + b.parameters() for b in batches]
        stride = align(max(map(len, entries)), 16)
        data = b"".join(entry.ljust(stride, b"\xee") for entry in entries)
        table = self.machine.memory.allocate(data, 16, is_read_only=True, gap=self.slot_gap() + 16)
        arguments = b"\xee" * align(len(batches[0].own_parameters()), 8)
        grid = max(math.prod(batch.grid) for batch in batches), len(batches), 1
        self.start(grid, block, arguments + TABLE.pack(table.start, stride), **limits)


def run(program, name, arguments, grid=1, block=1, is_original=False, traps=False, **limits):
    device = Device(program, name, is_original)
    return device.launch(Batch(device, arguments, grid, traps), block, **limits)


def pack(type_code, values):
    values = list(values)
    return struct.pack(f"<{len(values)}{type_code}", *values)


def unpack(type_code, data):
    return [value for (value,) in struct.iter_unpack("<" + type_code, data)]
