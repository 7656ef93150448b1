"""Turns each PTX instruction into a step: a function of a thread and its registers. A step returns
true if the thread cannot go on for now. A number is its own name in the registers."""

import functools

import arithmetic
from accesses import ATOMIC, READ, WRITE, is_async_copy, plain_access, tile_of
from arithmetic import Unsupported, decoder, encoder, signed
from memory import WINDOWS, WITHIN_GLOBAL, window_of
from syntax import BITS, Address, Not

UNDEFINED = 0xDEAD_BEEF_DEAD_BEEF
WORD = 2**64 - 1
NO_EFFECT = ("membar", "fence", "prefetch", "prefetchu")


class Trap(Exception):
    """The kernel trapped or failed an assertion, which on a GPU costs the context."""


class Registers(dict):
    def __missing__(self, operand):
        if isinstance(operand, str):
            return self.unset
        if isinstance(operand, Not):
            return ~self[operand.name] & 1
        if isinstance(operand, Address):
            return self[operand.base] + operand.offset & WORD
        if isinstance(operand, float):
            raise Unsupported("a decimal floating-point number")
        return operand & WORD


def as_tuple(operand):
    return operand if isinstance(operand, tuple) else (operand,)


def assign(destination, function, *sources):
    def step(thread, r):
        r[destination] = function(*[r[source] for source in sources])

    return step


def setp(instruction):
    results, (destinations, *sources) = arithmetic.comparison(instruction), instruction.operands
    return lambda thread, r: r.update(
        zip(as_tuple(destinations), results(*[r[source] for source in sources]), strict=False)
    )


def mov(instruction):
    destination, source = instruction.operands
    if source in ("%clock", "%clock64", "%globaltimer"):
        return lambda thread, r: r.update({destination: thread.block.machine.clock + thread.steps})
    bits, parts, pieces = BITS[instruction.types[0]], as_tuple(destination), as_tuple(source)
    part_bits, piece_bits = bits // len(parts), bits // len(pieces)

    def step(thread, r):
        whole = sum(r[p] % 2**piece_bits << i * piece_bits for i, p in enumerate(pieces))
        for i, part in enumerate(parts):
            r[part] = (whole >> i * part_bits) % 2**part_bits

    return step


def cvta(instruction):
    change = WINDOWS.get(instruction.spaces[0], 0) * (-1 if instruction.has("to") else 1)
    return assign(instruction.operands[0], lambda a: a + change & WORD, instruction.operands[1])


def alloca(instruction):
    destination, size, *_ = instruction.operands

    def step(thread, r):
        data = thread.block.machine.unset_byte * r[size]
        r[destination] = thread.spaces["local"].allocate(data, 8).start

    return step


def isspacep(instruction):
    windows = (None, *WITHIN_GLOBAL) if instruction.spaces == ["global"] else instruction.spaces
    destination, source = instruction.operands
    return assign(destination, lambda address: int(window_of(address) in windows), source)


def load(instruction):
    access, parts = plain_access(instruction), as_tuple(instruction.operands[0])
    size, is_signed = access.size // len(parts), instruction.types[-1][0] == "s"

    def step(thread, r):
        data = thread.view(access.space, r[access.address], access.size, READ)
        for i, part in enumerate(parts):
            value = int.from_bytes(data[i * size : (i + 1) * size], "little")
            r[part] = signed(value, 8 * size) & WORD if is_signed else value

    return step


def to_bytes(r, parts, size):
    return b"".join((r[part] % 256**size).to_bytes(size, "little") for part in parts)


def store(instruction):
    access, parts = plain_access(instruction), as_tuple(instruction.operands[1])
    if not access:
        raise Unsupported(instruction.opcode)

    def step(thread, r):
        data = to_bytes(r, parts, access.size // len(parts))
        thread.view(access.space, r[access.address], access.size, WRITE)[:] = data

    return step


ATOMICS = {name: arithmetic.INTEGER[name] for name in ("add", "min", "max", "and", "or", "xor")}
ATOMICS |= {
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: new if old == expected else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}


def atomic(instruction):
    access, function = plain_access(instruction), ATOMICS[instruction.has(*ATOMICS)]
    decode, encode = decoder(instruction.types[-1]), encoder(instruction.types[-1])
    operands = instruction.operands
    destination, _, *sources = operands if instruction.stem == "atom" else ("_", *operands)

    def step(thread, r):
        data = thread.view(access.space, r[access.address], access.size, ATOMIC)
        old = int.from_bytes(data, "little")
        new = encode(function(decode(old), *[decode(r[source]) for source in sources]))
        data[:], r[destination] = new.to_bytes(access.size, "little"), old

    return step


def copy(instruction):
    """The copy is done at once, so there is nothing to wait for."""
    if instruction.has("commit_group", "wait_group", "wait_all"):
        return lambda thread, r: None
    if not is_async_copy(instruction):
        raise Unsupported(instruction.opcode)
    to, source, size, *rest = instruction.operands
    rest = rest[:-1] if "cache_hint" in instruction.opcode else rest

    def step(thread, r):
        count = r[rest[0]] % 2**32 if rest else size
        if rest and rest[0] in thread.function.predicates:
            count = 0 if count & 1 else size
        data = bytes(thread.view("global", r[source], count, READ, size)) if count else b""
        thread.view("shared", r[to], size, WRITE)[:] = data.ljust(size, b"\0")

    return step


def wmma(instruction):
    """Touches the right memory. The fragments' layout and the product are stand-ins."""
    if instruction.has("mma"):
        d, a, b, c = instruction.operands
        return lambda thread, r: r.update(
            {
                name: r[c[i % len(c)]] ^ r[a[i % len(a)]] ^ r[b[i % len(b)]]
                for i, name in enumerate(d)
            }
        )
    tile, space = tile_of(instruction), next(iter(instruction.spaces), None)
    kind = READ if instruction.has("load") else WRITE
    fragment, address = instruction.operands[:2][:: 1 if kind == READ else -1]
    length = tile.line_length * tile.element_bytes

    def step(thread, r):
        pitch = r[tile.stride] % 2**32 * tile.element_bytes
        starts = [r[address] + line * pitch for line in range(tile.lines)]
        lines = [thread.view(space, start, length, kind, 16) for start in starts]
        words = [line[i : i + 4] for line in lines for i in range(0, length, 4)]
        for i, name in enumerate(fragment):
            word = words[(thread.lane * len(fragment) + i) % len(words)]
            if kind == READ:
                r[name] = int.from_bytes(word, "little")
            else:
                word[:] = to_bytes(r, [name], 4)

    return step


def barrier(instruction):
    operands = list(instruction.operands)
    if instruction.has("warp"):
        return lambda thread, r: thread.meet_warp("bar", r[operands[0]], 0, lambda values: None)
    if instruction.has("cluster", "arrive"):
        raise Unsupported(instruction.opcode)
    destination, vote = (operands.pop(0), operands.pop()) if instruction.has("red") else ("_", 0)
    reduce = {"and": all, "or": any}.get(instruction.has("and", "or"), sum)

    def step(thread, r):
        def finish(values):
            r[destination] = int(reduce(values.values()))

        count = r[operands[1]] if operands[1:] else None
        return thread.meet_block(r[operands[0]], count, r[vote] & 1, finish)

    return step


def shuffle(instruction):
    destinations, value, delta, bounds, members = instruction.operands
    mode = instruction.has("up", "down", "bfly", "idx")

    def step(thread, r):
        lane, b, segment = thread.lane, r[delta] & 31, r[bounds] >> 8 & 31
        last = lane & segment | r[bounds] & 31 & ~segment
        source = {"up": lane - b, "down": lane + b, "bfly": lane ^ b}.get(
            mode, lane & segment | b & ~segment
        )
        is_valid = source >= last if mode == "up" else source <= last

        def finish(values):
            results = values.get(source if is_valid else lane, UNDEFINED) % 2**32, int(is_valid)
            r.update(zip(as_tuple(destinations), results, strict=False))

        return thread.meet_warp(mode, r[members], r[value], finish)

    return step


def warp_reduction(instruction):
    destinations, source, members = instruction.operands
    decode = decoder("pred" if instruction.stem == "vote" else instruction.types[0])
    mode = instruction.modifiers[0] if instruction.stem == "match" else instruction.modifiers[1]

    def results(values, own):
        alike = sum(1 << lane for lane, value in values.items() if value == own)
        is_uniform = alike.bit_count() == len(values)
        if instruction.stem == "match":
            return (alike if mode == "any" or is_uniform else 0), is_uniform
        if instruction.stem == "redux":
            return (functools.reduce(arithmetic.INTEGER[mode], values.values()) % 2**32,)
        ballot = sum(value << lane for lane, value in values.items())
        votes = {"ballot": ballot, "any": ballot != 0, "all": is_uniform and own, "uni": is_uniform}
        return (votes[mode],)

    def step(thread, r):
        own = decode(r[source])

        def finish(values):
            r.update(zip(as_tuple(destinations), map(int, results(values, own)), strict=False))

        return thread.meet_warp(instruction.opcode, r[members], own, finish)

    return step


def trap(thread, r):
    raise Trap("trap")


def unpredicated(instruction, function):
    stem, operands = instruction.stem, instruction.operands
    if stem == "bra":
        return lambda thread, r: thread.jump(function.labels[operands[0]])
    if stem == "brx":
        targets = [function.labels[label] for label in function.branch_targets[operands[1]]]
        return lambda thread, r: thread.jump(targets[r[operands[0]] % 2**32])
    if stem == "call":
        parts = instruction.call_parts()
        return lambda thread, r: thread.call(*parts)
    if stem in NO_EFFECT:
        return lambda thread, r: None
    if stem in SIMPLE:
        return SIMPLE[stem]
    if stem == "createpolicy":
        return assign(operands[0], int, UNDEFINED)
    if stem == "activemask":
        # Threads run one at a time, which independent thread scheduling permits.
        return assign(operands[0], int, "%lanemask_eq")
    if stem in BUILDERS:
        return BUILDERS[stem](instruction)
    return assign(operands[0], arithmetic.function_of(instruction), *operands[1:])


SIMPLE = {
    "trap": trap,
    "ret": lambda thread, r: thread.leave_function(),
    "exit": lambda thread, r: thread.exit(),
    "nanosleep": lambda thread, r: None,
}
BUILDERS = {"setp": setp, "mov": mov, "cvta": cvta, "isspacep": isspacep, "cp": copy, "wmma": wmma}
BUILDERS |= {"ld": load, "ldu": load, "st": store, "atom": atomic, "red": atomic}
BUILDERS |= {"bar": barrier, "barrier": barrier, "shfl": shuffle, "alloca": alloca}
BUILDERS |= dict.fromkeys(("vote", "match", "redux"), warp_reduction)


def step_of(instruction, function):
    step, predicate = unpredicated(instruction, function), instruction.predicate
    return (lambda thread, r: r[predicate] & 1 and step(thread, r)) if predicate else step
