"""Every kind of access, by every route that its pointer can take, is held to its slot's bytes.

A stray access that the guard lets through raises Fault in the interpreter, which fails the test.
"""

import unittest

import tally
from accesses import ASSERTION, ATOMIC, READ, TRAP, WRITE
from comparison import check_same_results, check_to_the_byte
from instructions import Trap
from launch import Batch, Device, Slot, Violation, pack, run
from program import GUARDED, compile_file, compile_text


def read(type_name):
    return f"*({type_name} *)y = *({type_name} *)p"


def write(type_name):
    return f"*({type_name} *)p = *({type_name} *)y"


# The kind and size of each statement's access at `p`.
ACCESSES = {
    "read_char": (READ, 1, read("char")),
    "read_short": (READ, 2, read("short")),
    "read_int": (READ, 4, read("int")),
    "read_double": (READ, 8, read("double")),
    "read_uchar2": (READ, 2, read("uchar2")),
    "read_float4": (READ, 16, read("float4")),
    "read_double2": (READ, 16, read("double2")),
    "read_volatile": (READ, 4, "*(int *)y = *(volatile int *)p"),
    "read_cached": (READ, 4, "*(int *)y = __ldg((int *)p)"),
    "read_streaming": (READ, 8, "*(int2 *)y = __ldcs((int2 *)p)"),
    "read_asm": (READ, 4, 'asm volatile("ld.u32 %0, [%1];" : "=r"(*(int *)y) : "l"(p))'),
    "write_char": (WRITE, 1, write("char")),
    "write_int": (WRITE, 4, write("int")),
    "write_short4": (WRITE, 8, write("short4")),
    "write_int4": (WRITE, 16, write("int4")),
    "write_asm": (
        WRITE,
        8,
        'asm volatile("{ .reg .b64 a; .reg .pred q; add.s64 a, %0, 24; setp.ne.s32 q, %1, 0;"'
        '"@q st.v2.u32 [a+-24], {%1, %1}; @!q st.u32 [a+4096], 0; }" :: "l"(p), "r"(one))',
    ),
    "add_int": (ATOMIC, 4, "*(int *)y = atomicAdd((int *)p, 3)"),
    "add_double": (ATOMIC, 8, "atomicAdd((double *)p, 1.5)"),
    "swap_long": (ATOMIC, 8, "atomicCAS((unsigned long long *)p, 1, 2)"),
    "reduce_asm": (ATOMIC, 4, 'asm volatile("red.max.s32 [%0], 5;" :: "l"(p))'),
}
# Each makes `p` equal to `x + at`, and then has the access.
ROUTES = {
    "direct": "char *p = x + at; ACCESS;",
    "shared": "__shared__ char *volatile kept[2]; kept[one] = x; char *p = kept[1] + at; ACCESS;",
    "chosen": "char *p = (one ? x : y) + at; ACCESS;",
    "integer": "char *p = (char *)(((size_t)x ^ (size_t)one) + at - 1); ACCESS;",
    "masked": "char *p = (char *)((size_t)(x + 7 * one) & ~255ULL) + at; ACCESS;",
    "local": "char *all[3] = {y, x, y}; char *p = all[one] + at; ACCESS;",
    "away": "char *p = x - (1LL << 40) * one; y[32] = 1; p += (1LL << 40) + at; ACCESS;",
    "walked": "char *p = x; for (int i = 0; i < *(volatile char *)(y + 1); i++) p += at; ACCESS;",
    "returned": "char *p = advance(x, at); ACCESS;",
    "inlined": "NAME_helper(x + at, y, one);",
    "called": "pass_on<NAME_helper>(x + at, y, one);",
    "indirect": "(one ? NAME_helper : do_nothing)(x + at, y, one);",
}
PRELUDE = """\
__noinline__ __device__ char *advance(char *p, long long n) { return p + n; }
__noinline__ __device__ void do_nothing(char *, char *, int) {}
template <auto f> __noinline__ __device__ void pass_on(char *p, char *y, int n) { f(p, y, n); }
"""
CASES = [
    (route, access)
    for route in ROUTES
    for access in ACCESSES
    if route in ("direct", "shared") or access in ("read_int", "write_int4", "add_int")
]
SIZE = 96
X = bytes(range(100, 100 + SIZE))
Y = Slot(bytes(range(64)))
LAST = 63  # each kernel ends by writing this byte of y


def source():
    lines = [PRELUDE]
    for route, access in CASES:
        name, statement = f"{route}_{access}", f"{ACCESSES[access][2]} /* {route} {access} */"
        body = ROUTES[route].replace("NAME", name).replace("ACCESS", statement)
        if "_helper" in body:
            lines += [f"__noinline__ __device__ void {name}_helper(char *p, char *y, int one)"]
            lines += [f"{{ {statement}; }}"]
        lines += [f"__global__ void {name}(char *x, char *y, long long at, int one)"]
        lines += [f"{{ {body}", f'asm volatile("" ::: "memory"); y[{LAST}] = 0; }}']
    return "\n".join(lines)


class Matrix(unittest.TestCase):
    options = ()

    def for_each_case(self, check):
        self.program = compile_text("matrix.cu", source(), *self.options)
        for route, access in CASES:
            with self.subTest(route=route, access=access):
                self.name, self.route = f"{route}_{access}", route
                self.line = self.program.line_of(f"/* {route} {access} */")
                self.kind, self.size, _ = ACCESSES[access]
                check()

    def launch(self, x, at):
        return run(self.program, self.name, [x, Y, at, 1])

    def check_allowed(self, x, at):
        check_same_results(self.program, self.name, [x, Y, at, 1])

    def check_refused(self, x, at):
        batch = self.launch(x, at)
        found = batch.violation
        self.assertIsNotNone(found, f"at {at}")
        if found.origin is None and self.route != "direct":
            found.origin, found.offset = 0, found.offset - (batch.slots[0].start if x else 0)
        self.assertEqual(found, Violation(self.kind, self.line, self.size, at, origin=0))
        self.assertEqual(batch.contents.get(0), x and x.data)
        self.assertEqual(batch.contents[1][LAST], LAST, "the thread went on")

    def test_the_first_and_last_bytes_are_allowed(self):
        def check():
            self.assertTrue(self.program.kernels[self.name].flags & GUARDED)
            self.check_allowed(Slot(X[: self.size]), 0)
            self.check_allowed(Slot(X), SIZE - self.size)

        self.for_each_case(check)

    def test_one_byte_too_far(self):
        def check():
            self.check_refused(Slot(X[:-1]), SIZE - self.size)
            self.check_refused(Slot(X[: self.size - 1]), 0)
            self.check_refused(Slot(X), -self.size)

        self.for_each_case(check)

    def test_wild_offsets(self):
        def check():
            for at in SIZE, 2**32, -(2**32), 2**62, -(2**63):
                self.check_refused(Slot(X), at)

        self.for_each_case(check)

    def test_misalignment(self):
        def check():
            for at in {1, self.size // 2} if self.size > 1 else ():
                self.check_refused(Slot(X), at)

        self.for_each_case(check)

    def test_empty_and_absent_slots(self):
        def check():
            for x in Slot(b""), Slot(b"", is_read_only=True), None:
                self.check_refused(x, 0)

        self.for_each_case(check)

    def test_read_only_slots(self):
        def check():
            expect = self.check_allowed if self.kind == READ else self.check_refused
            expect(Slot(X, is_read_only=True), SIZE - self.size)
            self.check_refused(Slot(X[:-1], is_read_only=True), SIZE - self.size)
            self.check_refused(Slot(X[: self.size // 2], is_read_only=True), 0)

        self.for_each_case(check)


class MatrixInGroups(Matrix):
    """The batch is the second of three members, and the others must not notice."""

    options = ("--coalesce",)

    def launch(self, x, at):
        device = Device(self.program, self.name)
        good = [Slot(X + X), Y, SIZE, 1]
        batches = [Batch(device, arguments) for arguments in (good, [x, Y, at, 1], good)]
        device.launch_group(batches)
        for other in batches[::2]:
            self.assertEqual((other.violation, other.is_stopped), (None, False))
            self.assertEqual(other.contents[1][LAST], 0)
        return batches[1]


class Others(unittest.TestCase):
    def setUp(self):
        self.program = compile_file("strays.cu")

    def check(self, name, arguments, kind, marker, *rest, **launch):
        batch = run(self.program, name, arguments, **launch)
        self.assertEqual(batch.violation, Violation(kind, self.program.line_of(marker), *rest))
        return batch

    def test_a_traced_pointer_cannot_reach_another_slot(self):
        slots = [Slot(bytes(16)), Slot(bytes(16))]
        probe = run(self.program, "poke", [*slots, 0])
        distance = probe.slots[1].start - probe.slots[0].start
        batch = self.check("poke", [*slots, distance], WRITE, "x[at] = 7", 1, distance, 0)
        self.assertEqual(batch.contents[1], bytes(16))

    def test_no_pointer_can_reach_another_batch_or_the_guard(self):
        for target in "slot", "flag", "report", "heap":
            device = Device(self.program, "poke_address")
            other, batch = Batch(device, [Slot(bytes(8))]), Batch(device, [Slot(bytes(8))])
            targets = {"slot": other.slots[0], "flag": batch.flag, "report": batch.report}
            address = targets.get(target, device.heap).start
            batch.slots[0].data[:] = pack("Q", [address])
            line = self.program.line_of("**address = 7")
            self.assertEqual(device.launch(batch).violation, Violation(WRITE, line, 1, address))

    def test_an_untraced_pointer_reaches_all_slots_of_its_batch(self):
        device = Device(self.program, "poke_address")
        batch = Batch(device, [Slot(bytes(8))] * 128)
        batch.slots[0].data[:] = pack("Q", [batch.slots[127].start + 7])
        self.assertIsNone(device.launch(batch).violation)
        self.assertEqual(batch.contents[127], bytes(7) + b"\7")

    def test_each_access_of_a_shared_check_is_told_apart(self):
        y = Slot(bytes(4))
        check_same_results(self.program, "neighbours", [Slot(bytes(16)), y, 1])
        self.check("neighbours", [Slot(bytes(16)), y, 0], READ, "= x[i - 1]", 4, -4, 0)
        self.check("neighbours", [Slot(bytes(15)), y, 1], READ, "= x[i + 2]", 4, 12, 0)
        self.check("neighbours", [Slot(bytes(16), True), y, 1], WRITE, "x[i] = left", 4, 4, 0)

    def test_variables(self):
        y = Slot(bytes(4))
        for at in 0, 4:
            check_same_results(self.program, "count", [y, at])
        for at in -1, 5:
            self.check("count", [y, at], ATOMIC, "&counters[at]", 4, 4 * at, "counters")

    def test_variables_through_an_untraced_pointer(self):
        for which, count in enumerate((5, 3)):
            for at in 0, count - 1:
                check_same_results(self.program, "peek_variable", [Slot(bytes(4)), which, at])
        for at in -1, 5:
            found = run(self.program, "peek_variable", [Slot(bytes(4)), 0, at]).violation
            self.assertEqual((found.kind, found.size), (READ, 4))

    def test_the_heap(self):
        check_same_results(self.program, "use_heap", [Slot(bytes(4)), 40, 9])
        for size, at in (39, 9), (40, -1), (2**30, 0):
            found = run(self.program, "use_heap", [Slot(bytes(4)), size, at]).violation
            self.assertEqual((found.kind, found.line), (WRITE, self.program.line_of("cells[at] =")))

    def test_asynchronous_copies(self):
        y = Slot(bytes(16))
        check_to_the_byte(self.program, "copy_ahead", [Slot(X), y, 32])
        self.check("copy_ahead", [Slot(X), y, 8], READ, "cp.async.cg", 16, 8, 0)
        check_to_the_byte(self.program, "copy_part", [Slot(X), y, 32, 5])
        check_same_results(self.program, "copy_part", [Slot(X), y, 4096, 0])
        check_to_the_byte(self.program, "copy_unless", [Slot(X), y, 32, 0])
        check_same_results(self.program, "copy_unless", [Slot(X), y, 4096, 1])

    def test_matrix_fragments(self):
        matrix = Slot(bytes(range(256)) * 32)
        for name in "multiply_square", "multiply_oblong":
            for stride in 32, 48:
                arguments = [matrix, matrix, matrix, stride]
                self.assertEqual(check_to_the_byte(self.program, name, arguments, block=32), 3)

    def test_a_stride_that_misaligns_a_matrix(self):
        matrix = Slot(bytes(8192))
        found = run(self.program, "multiply_square", [matrix] * 3 + [17], block=32).violation
        self.assertEqual((found.kind, found.origin), (READ, 0))

    def test_a_trap(self):
        check_same_results(self.program, "give_up", [Slot(bytes(4)), 0])
        batch = self.check("give_up", [Slot(bytes(4)), 1], TRAP, "__trap()")
        self.assertEqual(batch.contents[0], bytes(4))

    def test_an_assertion(self):
        check_same_results(self.program, "insist", [Slot(bytes(4)), 0])
        self.check("insist", [Slot(bytes(4)), 1], ASSERTION, "n != 1", 0, 0, None, "n != 1")
        text = run(self.program, "insist", [Slot(bytes(4)), 2]).violation.text
        self.assertEqual((len(text) in (99, 100), text[:6]), (True, "n != 2"))

    def test_only_the_first_violation_is_reported(self):
        batch = run(self.program, "fill", [Slot(bytes(4 * 70))], grid=3, block=64)
        self.assertEqual(batch.violation.offset, 4 * 70)

    def test_a_stopped_batch_gets_no_report(self):
        device = Device(self.program, "fill")
        batch = Batch(device, [Slot(b"")])
        batch.stop()
        self.assertIsNone(device.launch(batch).violation)

    def test_a_batch_that_traps_has_its_report_first(self):
        device = Device(self.program, "fill")
        batch = Batch(device, [Slot(bytes(8))], traps=True)
        device.launch(batch, block=2)
        with self.assertRaises(Trap):
            device.launch(batch, block=3)
        self.assertEqual(batch.violation.offset, 8)


if __name__ == "__main__":
    tally.main()
