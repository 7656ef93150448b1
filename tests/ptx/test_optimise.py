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
HELPER int nested(const int *p, int n) { return sum(p + *p, n); }

KERNEL(twice) { *y = sum(x, n) - sum(x + 1, 2); y[n] = x[n]; /* after the call */ }
KERNEL(floats) { y[0] = scaled(x, 1.5f, 2.5); y[1] = scaled(x + 3, n, -n); }
KERNEL(no_result) { put(y, x[0]); put(y + 1, x[5]); }
KERNEL(in_a_loop) { for (int i = 0, k = 1; i < n; i++) y[i] = k = sum(x, k % 4 + 1); }
KERNEL(with_a_scope) { *y = scoped(x + n) + scoped(x); }
KERNEL(widening) { widened(y + 1, -n); }
KERNEL(with_a_struct) { *y = paired(x, make_int2(n, 1)); }
KERNEL(two_deep) { *y = nested(x, n); }
"""
INLINED = ("twice", "floats", "no_result", "in_a_loop", "with_a_scope")
CALLED = ("widening", "with_a_struct", "two_deep")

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

    def test_a_violation_has_its_own_line_and_its_slot(self):
        for n, text in ((9, "the read"), (8, "after the call")):
            found = run(self.program, "twice", [numbers(8), Slot(bytes(64)), n]).violation
            self.assertEqual(
                (found.line, found.origin, found.offset), (self.program.line_of(text), 0, 32)
            )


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


if __name__ == "__main__":
    tally.main()
