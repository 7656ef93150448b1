"""The guard and compute-sanitizer name the same line, kind and size for a seeded index error.

`tests/run kernels` runs this. The errors go far or are misaligned, since the sanitizer cannot see
one that stays within a batch's arena.
"""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tally
from command_case import CommandCase

ERRORS = {
    "read": "y[i] = x[i + far];",
    "write": "y[i - far] = x[i];",
    "bytes": "y[i] = ((const char *)x)[i * far];",
    "vector": "((int2 *)y)[far] = make_int2(x[0], i);",
    "atomic": "atomicAdd(&y[far], x[i]);",
    "gather": "y[i] = x[x[i] * 64LL];",
    "loop": "for (int k = 0; k < n; k++) y[i] += x[k * far];",
    "helper": "y[i] = fetch(x, far);",
    "misaligned": "y[i] = *(const int *)((const char *)x + n);",
}
SOURCE = "__noinline__ __device__ int fetch(const int *p, long long at) { return p[at]; }\n"
SOURCE += "".join(
    f"__global__ void {name}_error(const int *x, int *y, int n, long long far)\n"
    f"{{ int i = threadIdx.x; if (i < n) {{ {statement} }} }}\n"
    for name, statement in ERRORS.items()
)
GUARD = re.compile(r"k\.cu:(?P<line>\d+): an? (?P<kind>read|write|atomic)\D+(?P<size>\d+) byte")
SANITIZER = re.compile(
    r"(?s)Invalid __global__ (?P<kind>\w+) of size (?P<size>\d+).*? in \S*k\.cu:(?P<line>\d+)"
)


class Sanitizer(CommandCase):
    source = SOURCE

    def find(self, pattern, before, name, *options):
        output = f"out:{name}{len(options)}"
        words = self.words(f"{name}_error", *options, "in:x", output, "count", str(1 << 36))
        done = subprocess.run([*before, *words], capture_output=True, text=True)
        found = pattern.search(done.stdout + done.stderr)
        return found.groupdict() if found else done.stdout + done.stderr

    def test_both_find_the_same_access(self):
        Path("x").write_bytes(b"abcdefgh")
        tool = ["compute-sanitizer", "--target-processes", "all"]
        with ThreadPoolExecutor(len(ERRORS)) as threads:
            guarded = threads.map(lambda name: self.find(GUARD, [], name), ERRORS)
            plain = threads.map(
                lambda name: self.find(SANITIZER, tool, name, "--unguarded"), ERRORS
            )
        for name, ours, theirs in zip(ERRORS, guarded, plain):
            with self.subTest(name):
                self.assertIsInstance(ours, dict)
                self.assertEqual(ours, theirs)


if __name__ == "__main__":
    tally.main()
