"""What a guarded kernel reads without having written it is zero. The interpreter fills registers
and memory with other bytes for it, and with zeros for the original."""

import random
import unittest

import tally
from comparison import check_same_results
from launch import Batch, Device, Slot, run, unpack
from program import GUARDED, compile_text

SOURCE = """
struct Three { int a, b, c; };
__device__ __noinline__ Three make(int n) { Three t; t.a = n; return t; }
__device__ __noinline__ void keep(Three t, int *y) { *(Three *)y = t; }
__device__ Three (*maker)(int) = make;
__device__ void (*keeper)(Three, int *) = keep;
__device__ __noinline__ int peek(const int *own, int n) { return own[n]; }
__device__ __noinline__ int deep(int n) {
    volatile int own[4];
    own[0] = n > 0 ? deep(n - 1) : 1;
    return own[0] + own[n];
}
__device__ __noinline__ int small(const int *x, int n) { int s; if (n > 9) s = x[n]; return s; }

#define KERNEL(name, ...) extern "C" __global__ void name(int *y, int n) { __VA_ARGS__ }
KERNEL(sum, int s; for (int i = 0; i < n; i++) s += y[i] + 1; y[0] = s;)
KERNEL(branch, int s; if (n > 9) s = y[n]; y[0] = s;)
KERNEL(vector, int4 v; v.x = n; if (n > 9) v.y = v.z = v.w = y[n]; *(int4 *)y = v;)
KERNEL(result, *(Three *)y = maker(n);)
KERNEL(argument, Three t; t.b = n; keeper(t, y);)
KERNEL(inlined, y[0] = small(y, n);)
KERNEL(array, volatile int own[50]; own[n] = 7; for (int i = 0; i < 8; i++) y[i] = own[i];)
KERNEL(odd_bytes, volatile char own[21]; own[n] = 7; y[0] = own[17 + n]; y[1] = own[n];)
KERNEL(counted, int own[64]; for (int i = 0; i < 9 * n; i++) own[i] = i;
       for (int i = 0; i < 8; i++) y[i] = own[8 * i + n];)
KERNEL(late, volatile int own[8];
       for (int i = 0; i < 8; i++) if (y[i] + i > n) y[i] = own[i - 1] + own[i], own[i] = i;)
KERNEL(passed, int own[8]; y[0] = peek(own, n);)
KERNEL(generic, int own[8]; int *volatile p = n > 9 ? y : own; y[0] = p[n];)
KERNEL(recursive, y[0] = deep(n);)
KERNEL(allocated, volatile char *p = (char *)malloc(32 + n); y[0] = p[0]; y[1] = p[31 + n];
       free((void *)p);)
KERNEL(made, volatile int *p = new int[n]; y[0] = p[n - 1]; delete[] p;)
__device__ int swap_cell(int value) {
    int old;
    asm volatile("{ .shared .b32 cell; ld.shared.b32 %0, [cell]; st.shared.b32 [cell], %1; }"
                 : "=r"(old) : "r"(value));
    return old;
}
KERNEL(shared_in_assembly, y[0] = swap_cell(n); y[1] = swap_cell(n);)
"""
HEADER = ".version 8.3\n.target sm_90\n.address_size 64\n"
HELPER = """
.func (.reg .b32 r) own_shared() { .shared .b32 first[2],
    cell; ld.shared.b32 r, [cell]; ret; }
"""
# Each leaves in `v` what nothing has written.
FORMS = {
    "predicated": "@p mov.b32 v, 5;",
    "predicate": ".reg .pred q; selp.b32 v, 5, 0, q;",
    "wide": ".reg .f64 d; mov.b64 {v, w}, d;",
    "narrow": ".reg .u8 c; .reg .b16 h; cvt.u32.u8 v, c; cvt.u32.u16 w, h; or.b32 v, v, w;",
    "scope": "{ .reg .b32 t; mov.b32 t, 5; } { .reg .b32 t; mov.b32 v, t; }",
    "numbered": ".reg .b32 t<2>, t1x<12>; add.s32 v, t1, t1x11;",
    "jump_back": "bra later; use: mov.b32 v, w; bra end; later: @!p bra use; mov.b32 w, 5; "
    "bra use; end:",
    "table": "to: .branchtargets use, set; brx.idx 0, to; set: mov.b32 w, 5; use: mov.b32 v, w;",
    "local": "{ .local .b32 one, own[3]; ld.local.b32 v, [own+8]; }",
    "shared": ".shared .b32 cell; st.shared.b32 [cell], 5; "
    "{ .shared .b32 cell; ld.shared.b32 v, [cell]; }",
    "shared_of_a_function": "call (v), own_shared;",
    "stack": ".reg .b64 q; mov.b64 q, 20; alloca.u64 q, q; ld.local.b32 v, [q+16];",
}
# The interpreter does not know these registers, so they only have to assemble.
RARE = ".reg .v2 .f32 pair; .reg .b128 both; .reg .b64 l, h; mov.b128 {l, h}, both; "
RARE += "st.u64 [a+8], l; mov.b32 v, pair.y;"
# Three iterations count in a register and a variable that the loop declares.
KEPT = """mov.b32 w, 0; again: .reg .b32 t; .local .b32 own; setp.eq.u32 p, w, 0;
@p mov.b32 t, 0; @p st.local.b32 [own], 0; ld.local.b32 v, [own]; add.s32 t, t, 1;
add.s32 v, v, t; st.local.b32 [own], v; add.s32 w, w, 1; setp.lt.u32 p, w, 3; @p bra again;"""


def entry(name, statements):
    return f"""
.visible .entry {name}(.param .u64 y) {{ .reg .b64 a; .reg .b32 v, w; .reg .pred p;
ld.param.u64 a, [y]; setp.eq.u64 p, a, 0; {statements} st.u32 [a], v; ret; }}"""


def random_kernel(name, generator):
    """Blocks jump to one another until `fuel` runs out. They pass values between more registers
    than the analysis takes at a time, and through local memory."""
    count, blocks = 150, 12
    text = f".visible .entry {name}(.param .u64 y) {{ .local .b32 own[8]; .reg .b64 a;\n"
    text += f".reg .b32 r<{count}>, fuel, sum; .reg .pred p;\n"
    text += "ld.param.u64 a, [y]; mov.b32 fuel, 30; mov.b32 sum, 1;\n"
    for block in range(blocks):
        text += f"b{block}: sub.s32 fuel, fuel, 1; setp.lt.s32 p, fuel, 0; @p bra end;\n"
        for _ in range(30):
            register, cell = f"r{generator.randrange(count)}", 4 * generator.randrange(8)
            text += generator.choices(
                [
                    f"mov.b32 {register}, sum;\n",
                    f"mad.lo.s32 sum, sum, 31, {register};\n",
                    f"st.local.b32 [own+{cell}], {register};\n",
                    f"ld.local.b32 {register}, [own+{cell}];\n",
                ],
                [30, 20, 1, 1],
            )[0]
        text += f"setp.lt.s32 p, sum, 0; {generator.choice(['@p', '@!p', ''])} "
        text += f"bra b{generator.randrange(blocks)};\n"
    return text + "end: st.u32 [a], sum; ret; }\n"


class Unwritten(unittest.TestCase):
    def test_source(self):
        for options in (), ("--coalesce",), ("--arch", "120"), ("--option", "-G"):
            program = compile_text("unwritten.cu", SOURCE, *options)
            for name, kernel in program.kernels.items():
                with self.subTest(name, options=options):
                    self.assertTrue(kernel.flags & GUARDED, program.log)
                    check_same_results(program, name, [Slot(bytes(64)), 3])

    def test_the_interpreter_shows_what_an_unguarded_kernel_finds(self):
        program = compile_text("unwritten.cu", SOURCE, "--unguarded")
        for name in program.kernels:
            with self.subTest(name):
                found = run(program, name, [Slot(bytes(64)), 3]).contents[0]
                self.assertGreater(max(unpack("I", found)), 1 << 16 if name != "odd_bytes" else 99)

    def test_an_operation_without_checks_zeroes_only_if_it_has_the_users_code(self):
        for part, is_users in ("expression", True), ("penstock/map", False):
            text = '#line 1 "penstock/map"\n__global__ void k(int *y, int n) { int s, x = *y;\n'
            text += f'#line 1 "{part}"\nint t; if (n > 9) t = x / n; s = t;\n'
            text += '#line 1 "penstock/map"\n*y = s; }'
            program = compile_text("map.cu", text, "--operation", "map")
            self.assertEqual(program.kernels["k"].features, 0)
            found = run(program, "k", [Slot(bytes(4)), 3]).contents[0]
            self.assertEqual(found == bytes(4), is_users)

    def test_an_operations_frame_is_zeroed_too(self):
        text = '#line 1 "penstock/map"\n__global__ void k(int *y, int n) {\n#line 1 "expression"\n'
        text += 'int4 v; v.x = n; if (n > 9) v.y = n;\n#line 1 "penstock/map"\n*y = v.y; }'
        program = compile_text("map.cu", text, "--operation", "map", "--option", "-G")
        self.assertEqual(program.kernels["k"].features, 0)
        self.assertEqual(run(program, "k", [Slot(b"????"), 3]).contents[0], bytes(4))

    def test_a_local_array_keeps_the_type_that_its_index_counts_in(self):
        indexed = "{ .local .u32 own[8]; st.local.u32 own[4], 5; ld.local.u32 v, [own+16]; }"
        program = compile_text("typed.ptx", HEADER + entry("k", indexed))
        self.assertEqual(program.log, "")
        self.assertIn(".local .u32 own[8];", program.guarded_text)

    def test_hand_written(self):
        forms = FORMS | {"rare": RARE, "kept": KEPT}
        program = compile_text(
            "forms.ptx", HEADER + HELPER + "".join(map(entry, forms, forms.values()))
        )
        self.assertEqual(program.log, "")
        for name, expected in (dict.fromkeys(FORMS, 0) | {"kept": 6}).items():
            with self.subTest(name):
                batch = run(program, name, [Slot(b"????")])
                self.assertEqual(unpack("i", batch.contents[0]), [expected])

    def test_moving_a_shared_variable_keeps_the_lines(self):
        program = compile_text("lines.ptx", HEADER + HELPER + entry("k", "call (v), own_shared;"))
        self.assertEqual(run(program, "k", [Slot(b"")]).violation.line, program.line_of("st.u32"))

    def test_random_control_flow(self):
        generator = random.Random(1)
        text = HEADER + "".join(random_kernel(f"k{i}", generator) for i in range(20))
        program = compile_text("random.ptx", text)
        for name in program.kernels:
            with self.subTest(name):
                check_same_results(program, name, [Slot(bytes(4))])

    def test_a_kernel_that_writes_first_gets_no_zeroing(self):
        written = "@p bra other; mov.b32 w, 1; bra on; other: mov.b32 w, 2; on: mov.b32 v, w;"
        program = compile_text("written.ptx", HEADER + entry("k", written))
        self.assertNotRegex(program.guarded_text, r"mov\.\w+ [avwp], 0;")

    def test_a_thread_that_does_not_use_its_frame_does_not_zero_it(self):
        source = "__global__ void sine(float *y) { *y = sinf(*y); }"
        device = Device(compile_text("sine.cu", source), "sine")
        for angle, is_used in (b"\0\0\x80\x3f", False), (b"\0\0\x80\x6f", True):
            device.machine.local_bytes_touched = 0
            device.launch(Batch(device, [Slot(angle)]))
            self.assertEqual(device.machine.local_bytes_touched > 0, is_used)


if __name__ == "__main__":
    tally.main()
