"""Runs a PTX module. All blocks of a grid are resident, and their threads take turns."""

import itertools
import math
import re

from accesses import READ, WRITE
from arithmetic import Unsupported
from instructions import UNDEFINED, Registers, Trap, step_of
from memory import GLOBAL_START, UNSET_BYTE, WINDOWS, WITHIN_GLOBAL, Fault, Memory, window_of
from syntax import BITS, NAME, lay_out, parse_number

TURN_STEPS = 20_000
FUNCTIONS_START = 0x100


class Hang(Exception):
    """The threads are deadlocked, or have used up their steps."""


def indices(shape):
    return [index[::-1] for index in itertools.product(*map(range, shape[::-1]))]


def special(name, values):
    return {f"%{name}.{axis}": value for axis, value in zip("xyz", values, strict=True)}


class Thread:
    def __init__(self, block, rank, index):
        self.block, self.lane, self.warp = block, rank % 32, rank // 32
        self.spaces = block.spaces | {"local": Memory("local", 0x80_0000)}
        bit = 1 << self.lane
        masks = {"eq": bit, "lt": bit - 1, "le": 2 * bit - 1, "ge": -bit, "gt": -2 * bit}
        self.names = block.names | special("tid", index)
        self.names |= {"%laneid": self.lane, "%warpid": self.warp}
        self.names |= {f"%lanemask_{name}": mask % 2**32 for name, mask in masks.items()}
        self.callers, self.meeting, self.has_exited, self.steps = [], None, False, 0
        self.enter(block.kernel, block.kernel.variables)

    def view(self, space, address, size, kind, alignment=None):
        if space is None or space == "global" and window_of(address) in WITHIN_GLOBAL:
            space = window_of(address) or "global"
            address -= WINDOWS.get(space, 0)
        elif space == "shared":
            address %= 2**32
        elif space == "param" and address >= 0x80_0000:
            space = "local"  # where the parameters of calls are kept
        if space == "local":
            self.block.machine.local_bytes_touched += size
        return self.spaces[space].view(address, size, kind, alignment or size)

    def enter(self, function, variables):
        self.function, self.counter, self.r = function, 0, Registers(self.names)
        unset = self.block.machine.unset_byte
        self.r.unset = int.from_bytes(8 * unset, "little")
        self.code = self.block.machine.code.setdefault(function.name, [None] * len(function.code))
        self.frame = {
            v.name: self.spaces["local"].allocate(unset * v.size, v.alignment)
            for v in variables
            if v.space in ("local", "param")
        }
        self.r.update({name: allocation.start for name, allocation in self.frame.items()})

    def get(self, operand):
        """Returns an argument or a result, which is a register or a .param variable."""
        if operand in self.frame:
            return int.from_bytes(self.frame[operand].data, "little")
        return self.r[operand]

    def put(self, name, value):
        if name in self.frame:
            data = self.frame[name].data
            data[:] = (value % 256 ** len(data)).to_bytes(len(data), "little")
        else:
            self.r[name] = value

    def call(self, results, target, arguments):
        machine, values = self.block.machine, [self.get(argument) for argument in arguments]
        function = machine.module.functions.get(target) or machine.function_at.get(self.r[target])
        if not function:
            value = machine.system_call(target, values)
            for result in results:
                self.put(result, value)
            return
        state = self.function, self.counter, self.r, self.code, self.frame
        self.callers.append((state, results, self.spaces["local"].end))
        self.enter(function, function.results + function.params + function.variables)
        sizes = [len(state[-1][name].data) for name in arguments if name in state[-1]]
        if len(values) != len(function.params) or sizes != [
            p.size for p, name in zip(function.params, arguments, strict=True) if name in state[-1]
        ]:
            raise Fault(f"the arguments do not fit {function.name}")
        for param, value in zip(function.params, values, strict=True):
            self.put(param.name, value)

    def leave_function(self):
        if not self.callers:
            return self.exit()
        values = [self.get(result.name) for result in self.function.results]
        state, results, stack_end = self.callers.pop()
        self.function, self.counter, self.r, self.code, self.frame = state
        self.spaces["local"].release_from(stack_end)
        for result, value in zip(results, values, strict=True):
            self.put(result, value)

    def jump(self, counter):
        self.counter = counter

    def exit(self):
        self.has_exited = True
        return True

    def meet_warp(self, kind, mask, value, finish):
        self.meeting = ("warp", (self.warp, kind), mask % 2**32), self.lane, value, finish
        return True

    def meet_block(self, barrier, count, value, finish):
        self.meeting = ("block", barrier, count), id(self), value, finish
        return True

    def take_turn(self):
        try:
            for self.steps in range(1, TURN_STEPS + 1):  # noqa: B020
                step = self.code[self.counter]
                if not step:
                    step = step_of(self.function.code[self.counter], self.function)
                    self.code[self.counter] = step
                self.counter += 1
                if step(self, self.r):
                    break
        except (Fault, Trap) as error:
            instruction = self.function.code[self.counter - 1]
            raise type(error)(f"{error}: {instruction.text} in {self.function.name}") from None
        return self.steps


class Block:
    def __init__(self, machine, kernel, params, names, shape, shared_bytes):
        self.machine, self.kernel, self.names = machine, kernel, dict(names)
        shared = Memory("shared", 0x400)
        self.spaces = machine.spaces | {"shared": shared, "param": params}
        variables = machine.shared_variables(kernel)
        unset = machine.unset_byte
        for v in variables:
            if v.size:
                self.names[v.name] = shared.allocate(unset * v.size, v.alignment).start
        static_bytes = shared.end - 0x400
        dynamic = shared.allocate(unset * shared_bytes, 1024)
        self.names |= {v.name: dynamic.start for v in variables if not v.size}
        self.names["%dynamic_smem_size"] = shared_bytes
        self.names["%total_smem_size"] = static_bytes + shared_bytes
        self.threads = [Thread(self, rank, index) for rank, index in enumerate(indices(shape))]

    def is_complete(self, key, arrived):
        """A thread that has exited holds up no meeting, except a barrier that has a count."""
        scope, which, members = key
        if scope == "block":
            warps = {t.warp for t in arrived} - {t.warp for t in self.threads if t not in arrived}
            return 32 * len(warps) >= members if members else len(arrived) == len(self.threads)
        return all(
            t in arrived for t in self.threads if t.warp == which[0] and members >> t.lane & 1
        )

    def settle(self):
        self.threads = [thread for thread in self.threads if not thread.has_exited]
        meetings = {}
        for thread in self.threads:
            if thread.meeting:
                meetings.setdefault(thread.meeting[0], {})[thread] = thread.meeting[1:]
        for key, arrived in meetings.items():
            if self.is_complete(key, arrived):
                values = {place: value for place, value, _ in arrived.values()}
                for thread, (_, _, finish) in arrived.items():
                    finish(values)
                    thread.meeting = None


class Machine:
    """A loaded module. `on_turn` stands for the host, and is called between turns."""

    def __init__(self, module):
        self.module, self.code, self.clock, self.printed = module, {}, 0, []
        self.on_turn = lambda: None
        self.unset_byte, self.local_bytes_touched = UNSET_BYTE, 0
        self.memory = Memory("global", GLOBAL_START)
        self.spaces = {"global": self.memory, "const": Memory("const", 0)}
        self.function_at = dict(
            zip(itertools.count(FUNCTIONS_START, 16), module.functions.values())
        )
        self.names = {function.name: address for address, function in self.function_at.items()}
        self.names["WARP_SZ"] = 32
        inner = [v for function in module.functions.values() for v in function.variables]
        loaded = [v for v in (*module.variables.values(), *inner) if v.space in self.spaces]
        # The pass's own come last, so that it moves none of the others.
        loaded.sort(key=lambda v: v.name.startswith("$ps_"))
        self.variables = {
            v.name: self.spaces[v.space].allocate(bytes(v.size), v.alignment, v.space == "const", 1)
            for v in loaded
        }
        self.names |= {name: allocation.start for name, allocation in self.variables.items()}
        for v in loaded:
            size = BITS[v.type] // 8
            values = [self.evaluate(text) % 256**size for text in v.initialiser]
            data = b"".join(value.to_bytes(size, "little") for value in values)
            self.variables[v.name].data[: len(data)] = data

    def evaluate(self, text):
        if match := re.fullmatch(r"0[xX]FF((?:00)*)\((.*)\)", text):
            return self.evaluate(match[2]) >> 4 * len(match[1]) & 255
        if match := re.fullmatch(rf"(generic\()?({NAME})\)?\s*(\+.*)?", text):
            window = WINDOWS.get(self.module.variables[match[2]].space, 0) if match[1] else 0
            return self.names.get(match[2], UNDEFINED) + window + parse_number(match[3] or "0")
        return parse_number(text)

    def shared_variables(self, kernel):
        reached = self.module.reached(kernel.name)
        functions = [f for name, f in self.module.functions.items() if name in reached]
        variables = [v for name, v in self.module.variables.items() if name in reached]
        variables += [v for function in functions for v in function.variables]
        return [v for v in variables if v.space == "shared"]

    def string_at(self, address):
        characters = (self.memory.view(address + i, 1, READ)[0] for i in itertools.count())
        return bytes(itertools.takewhile(bool, characters)).decode()

    def system_call(self, name, values):
        if name == "malloc":
            is_possible = values[0] <= 1 << 20
            return self.memory.allocate(self.unset_byte * values[0], 16).start if is_possible else 0
        if name == "free":
            return values[0] and self.memory.view(values[0], 1, WRITE) and 0
        if name == "vprintf":
            self.printed.append(self.string_at(values[0]))
            return 0
        if name == "__assertfail":
            raise Trap(f"assertion {self.string_at(values[0])}")
        raise Unsupported(f"a call of {name}")

    def launch(self, symbol, grid, shape, arguments, shared_bytes=0, max_steps=3_000_000):
        kernel = self.module.functions[symbol]
        offsets, size = lay_out(kernel.params)
        assert len(arguments) == size, f"{symbol} declares {size} bytes, not {len(arguments)}"
        params = Memory("param", 0x200)
        start = params.allocate(arguments, is_read_only=True).start
        names = self.names | {name: start + offset for name, offset in offsets.items()}
        names |= special("nctaid", grid) | special("ntid", shape)
        assert math.prod(shape) <= 1024
        blocks = [
            Block(self, kernel, params, names | special("ctaid", index), shape, shared_bytes)
            for index in indices(grid)
        ]
        deadline = self.clock + max_steps
        while blocks := [block for block in blocks if block.threads]:
            ready = [thread for block in blocks for thread in block.threads if not thread.meeting]
            if not ready:
                raise Hang("all threads wait at barriers")
            for thread in ready:
                self.clock += thread.take_turn()
                self.on_turn()
                if self.clock > deadline:
                    raise Hang(f"the kernel still runs after {max_steps} steps")
            for block in blocks:
                block.settle()
