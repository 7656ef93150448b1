"""The edits that precede the guard's pass apply where they should, and change no result."""

import re
import unittest

import tally
from checker import check_kernel
from comparison import check_same_results
from launch import Slot, pack, run
from program import GUARDED, NEEDS_RANGES, compile_text

CALLS = """
#define HELPER __noinline__ __device__
#define KERNEL(name) extern "C" __global__ void name(const int *x, int *y, int n)
HELPER int sum(const int *p, int count)
{
    int total = 0;
    for (int k = 0; k < count; k++)
        total += p[k]; /* the read */
    return total;
}
HELPER double scaled(const int *p, float a, double b) { return *p > 2 ? *p * a : p[1] * b; }
HELPER void put(int *p, int value) { if (value > 3) *p = value; }
HELPER int scoped(const int *p)
{
    int v;
    asm("{ .reg .b32 t, u; ld.u32 t, [%1]; add.u32 u, t, t; mov.b32 %0, u; }" : "=r"(v) : "l"(p));
    return v;
}
HELPER void widened(int *p, int by) { *p = by * 3000000000LL >> 33; }
HELPER int paired(const int *p, int2 at) { return p[at.x] - p[at.y]; }
HELPER int with_an_opcodes_name(const int *p, int n)
{
    asm("{ .reg .u32 rem; rem.u32 rem, %1, %0; mov.u32 %0, rem; }" : "+r"(n) : "r"(p[n]));
    return n;
}
__device__ int low[2] = {10, 20}, high[2] = {30, 40};
HELPER int hiding(int n)
{
    asm("{ .reg .u32 low; and.b32 low, %0, 1; mov.u32 %0, low; }" : "+r"(n));
    return low[n];
}
HELPER int hidden(int n) { return high[n & 1]; }
HELPER int nested(const int *p, int n) { return sum(p + *p, n); }

KERNEL(twice) { *y = sum(x, n) - sum(x + 1, 2); y[n] = x[n]; /* after the call */ }
KERNEL(floats) { y[0] = scaled(x, 1.5f, 2.5); y[1] = scaled(x + 3, n, -n); }
KERNEL(no_result) { put(y, x[0]); put(y + 1, x[5]); }
KERNEL(in_a_loop) { for (int i = 0, k = 1; i < n; i++) y[i] = k = sum(x, k % 4 + 1); }
KERNEL(with_a_scope) { *y = scoped(x + n) + scoped(x); }
KERNEL(widening) { widened(y + 1, -n); }
KERNEL(with_a_struct) { *y = paired(x, make_int2(n, 1)); }
KERNEL(opcode) { *y = with_an_opcodes_name(x, n); }
KERNEL(callee_hides) { *y = hiding(n); }
KERNEL(kernel_hides) { asm volatile(".reg .u64 high; mov.u64 high, 0;"); *y = hidden(n); }
KERNEL(two_deep) { *y = nested(x, n); }
"""
INLINED = ("twice", "floats", "no_result", "in_a_loop", "with_a_scope", "opcode")
CALLED = ("widening", "with_a_struct", "two_deep")
AMBIGUOUS = ("callee_hides", "kernel_hides")

OTHERS = """
__shared__ float common[8];
#define KERNEL(name) extern "C" __global__ void name(int *y)
KERNEL(unused) { atomicAdd(y, 2); atomicMax(y + 1, 5); }
KERNEL(used) { y[1] = atomicAdd(y, 2); }
KERNEL(fenced) { atomicAdd(y, 2); __threadfence(); y[1] = y[2]; }
KERNEL(exchanged) { atomicExch(y, 2); atomicCAS(y + 1, 1, 7); }
KERNEL(tiled)
{
    __shared__ int whole[12], odd[13];
    whole[*y] = odd[y[1]] = common[y[2]] = 1;
    __syncthreads();
    *y = whole[y[1]] + odd[y[2]] + common[*y];
}
__noinline__ __device__ int keep(int at) { __shared__ short own[3]; own[at] = 1; return own[2]; }
KERNEL(unwritten)
{
    __shared__ char odd[7];
    odd[*y] = common[*y] = 1;
    __syncthreads();
    y[1] = odd[y[3]] | __float_as_int(common[y[3]]) | keep(*y);
}
KERNEL(sharing) { common[*y] = 1; __syncthreads(); *y = common[y[1]]; }
"""

# The linker puts `both` first, so aligning `large` would pass the limit of 48 KiB.
FULL = """
__shared__ int both[1];
#define USE(a) a[y[threadIdx.x]] = y[1]; __syncthreads(); *y += a[y[2]];
__global__ void full(int *y) { __shared__ int large[12284], odd[3]; USE(both) USE(large) USE(odd) }
__global__ void other(int *y) { USE(both) }
"""
LABELS = """
__global__ void count(int *y)
{
    asm volatile("{ .reg .pred p; L: setp.lt.s32 p, %0, 3; { @p bra L; add.s32 %0, %0, 1; L: }"
                 "add.s32 %0, %0, 1; setp.lt.s32 p, %0, 9; @p bra L; }" : "+r"(*y));
}
"""
MATRIX = """
#include <mma.h>
using namespace nvcuda::wmma;
extern "C" __global__ void staged(const double *x, double *y, int at)
{
    __shared__ double tile[96];
    for (int i = threadIdx.x; i < 96; i += 32)
        tile[i] = x[i];
    __syncthreads();
    fragment<accumulator, 8, 8, 4, double> part;
    load_matrix_sync(part, tile + at + 8, 8, mem_row_major);
    store_matrix_sync(y, part, 8, mem_row_major);
}
"""


def numbers(count):
    return Slot(pack("i", range(1, count + 1)))


class Inlining(unittest.TestCase):
    def setUp(self):
        self.program = compile_text("calls.cu", CALLS)

    def test_only_small_functions_of_whole_words_are_inlined(self):
        for name in INLINED + CALLED:
            with self.subTest(name):
                kernel = self.program.kernels[name]
                self.assertTrue(kernel.flags & GUARDED, self.program.log)
                self.assertEqual(bool(kernel.features & NEEDS_RANGES), name in CALLED)
                self.assertEqual(check_kernel(self.program.guarded, kernel)[1], [])
                check_same_results(self.program, name, [numbers(8), Slot(bytes(32)), 6])

    def test_a_function_with_an_ambiguous_name_stays_a_call(self):
        for name in AMBIGUOUS:
            body = re.search(rf"(?s)\.entry {name}\(.*?\nret;", self.program.guarded_text)[0]
            self.assertIn("call.uni", body)

    def test_inlining_has_a_budget(self):
        calls = " + ".join(f"sum(x + {i}, n)" for i in range(60))
        program = compile_text("many.cu", f"{CALLS} KERNEL(many) {{ *y = {calls}; }}")
        self.assertTrue(program.kernels["many"].features & NEEDS_RANGES)
        self.assertLess(program.guarded_text.count("$ps_return"), 100)

    def test_a_violation_has_its_own_line_and_its_slot(self):
        for n, text in ((9, "the read"), (8, "after the call")):
            found = run(self.program, "twice", [numbers(8), Slot(bytes(64)), n]).violation
            self.assertEqual(
                (found.line, found.origin, found.offset), (self.program.line_of(text), 0, 32)
            )


class SharedMatrix(unittest.TestCase):
    def test_a_tile_in_shared_memory_needs_no_check_and_one_in_a_slot_does(self):
        program = compile_text("matrix.cu", MATRIX)
        self.assertRegex(program.guarded_text, r"wmma.load\S*shared")
        self.assertNotIn("isspacep", program.guarded_text)
        self.assertEqual(check_kernel(program.guarded, program.kernels["staged"])[1], [])
        check_same_results(program, "staged", [numbers(192), Slot(bytes(512)), 16], block=32)
        found = run(program, "staged", [numbers(192), Slot(bytes(504)), 16], block=32).violation
        self.assertEqual(found.origin, 1)


class OtherEdits(unittest.TestCase):
    def setUp(self):
        self.program = compile_text("others.cu", OTHERS)

    def test_an_atomic_is_a_reduction_only_if_its_read_cannot_matter(self):
        for name, count in {"unused": 2, "used": 0, "fenced": 0, "exchanged": 0}.items():
            with self.subTest(name):
                body = re.search(rf"(?s)\.entry {name}\(.*?\n}}", self.program.guarded_text)[0]
                self.assertEqual(body.count("red.global"), count)
                check_same_results(self.program, name, [numbers(4)], block=3)

    def test_shared_variables_start_as_zeros(self):
        for program in self.program, compile_text("others.cu", OTHERS, "--option", "-G"):
            batch = run(program, "unwritten", [numbers(4)], block=2)
            self.assertEqual(batch.contents[0], pack("i", [1, 0, 3, 4]))

    def test_a_shared_array_is_aligned_for_vectors_if_that_needs_no_padding(self):
        found = re.findall(r"\.shared \.align (\d+) \.b8 \S+\[(\d+)\]", self.program.guarded_text)
        self.assertLessEqual({("16", "32"), ("16", "48"), ("4", "52")}, set(found))

    def test_padding_costs_no_kernel_its_guard(self):
        program = compile_text("full.cu", FULL)
        self.assertEqual(program.log, "")
        self.assertTrue(program.kernels["full"].flags & GUARDED)

    def test_a_label_of_an_inner_scope_starts_no_loop(self):
        program = compile_text("labels.cu", LABELS)
        self.assertTrue(program.kernels["count"].flags & GUARDED, program.log)


if __name__ == "__main__":
    tally.main()
