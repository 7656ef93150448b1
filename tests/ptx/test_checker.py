"""The checker finds a check that is missing or weakened."""

import re
import unittest

import tally
from checker import check_kernel
from program import compile_text
from syntax import Module

SOURCE = """
// The pass does not inline a function that has local memory.
__noinline__ __device__ void clear(int *p) { *p = 0; asm volatile("{ .local .b8 stays_a_call; }"); }
extern "C" __global__ void traced(const int *x, char *y, int at)
{
    *(int *)(y + at) = x[at] + x[at + 1];
}
extern "C" __global__ void untraced(int **x) { **x = 1; }
extern "C" __global__ void calling(int *x, int at) { clear(x + at); }
extern "C" __global__ void looping(const int *x, int *y, int n, int stride)
{
    for (int i = 0; i < n; i++, x += stride)
        y[i] = *x;
}
"""
# Each is a kernel, a pattern in its guarded PTX, and what its first match becomes.
WEAKENINGS = {
    "a longer limit": ("traced", r"(sub\.s64 \$ps_b, \$ps_b), 7;", r"\1, 6;"),
    "another slot's size": ("traced", r"(and\.b64 \$ps_b, \$ps_size)0", r"\g<1>1"),
    "a later address": ("traced", r"(add\.s64 \$ps_address, \$ps_address), 0;", r"\1, 4;"),
    "no test of read-only": ("traced", r"(or\.b64 \$ps_a, \S+), \$ps_size1;", r"\1, 0;"),
    "a weaker alignment": ("traced", r"(and\.b32 \$ps_r, \$ps_r), 3;", r"\1, 1;"),
    "a signed comparison": ("traced", r"setp\.ge\.u64", "setp.ge.s64"),
    "a pointer that moves": (
        "traced",
        r"st\.global\.u32\s+\[(%\w+)\]",
        r"add.s64 \1, \1, 4; \g<0>",
    ),
    "a wider access": ("traced", r"st\.global\.u32", "st.global.u64"),
    "an unknown access": ("traced", r"st\.global\.u32", "multimem.st.global.u32"),
    "a way around": (
        "traced",
        r"(?s)(mov\.u64 \$ps_address.*?)(ld\.global\.u32)",
        r"@p bra by; \1 by: \2",
    ),
    "a range's wrong size": ("untraced", r"(ld\.u64 \$ps_size64, \[\$ps_entry)\+8", r"\1+24"),
    "a strip with no travel": (
        "looping",
        r"abs\.s64 \$ps_span, \$ps_span;",
        "mov.b64 $ps_span, 0;",
    ),
}


class Checker(unittest.TestCase):
    def setUp(self):
        self.program = compile_text("checked.cu", SOURCE)

    def problems(self, text, *names):
        module, kernels = Module(text), map(self.program.kernels.get, names or self.program.kernels)
        return [problem for kernel in kernels for problem in check_kernel(module, kernel)[1]]

    def test_it_accepts_the_passs_output(self):
        self.assertEqual(self.problems(self.program.guarded_text), [])
        self.assertEqual(check_kernel(self.program.guarded, self.program.kernels["traced"])[0], 3)

    def test_it_misses_no_branch_to_a_failure(self):
        text = self.program.guarded_text
        branches = list(re.finditer(r"@\S+ bra \$ps_fail\d+;", text))
        self.assertGreaterEqual(len(branches), 8)
        for branch in branches:
            with self.subTest(branch[0]):
                self.assertTrue(self.problems(text[: branch.start()] + text[branch.end() :]))

    def test_it_misses_no_weakening(self):
        for title, (name, pattern, replacement) in WEAKENINGS.items():
            with self.subTest(title):
                before, entry, rest = self.program.guarded_text.partition(f".entry {name}(")
                rest, count = re.subn(pattern, replacement, rest, count=1)
                self.assertEqual(count, 1, "the pass's output no longer has this pattern")
                self.assertTrue(self.problems(before + entry + rest, name))

    def test_an_index_into_a_members_arguments_has_to_stay_within_them(self):
        source = """struct Taps { int w[64]; };
        extern "C" __global__ void pick(int *y, Taps taps, int at) { *y = taps.w[at]; }"""
        self.program = compile_text("pick.cu", source, "--coalesce")
        text, clamp = self.program.guarded_text, "min.u32 $ps_r, $ps_r, 268;"
        self.assertEqual(self.problems(text), [])
        for weaker in "", clamp.replace("268", "272"):
            self.assertTrue(self.problems(text.replace(clamp, weaker)))


if __name__ == "__main__":
    tally.main()
