"""The library functions that Penstock gives a GPU compute the right results, and stay guarded."""

import unittest

import tally
from accesses import READ
from checker import check_kernel
from launch import Slot, pack, run
from program import ROOT, compile_file


class Library(unittest.TestCase):
    def setUp(self):
        self.program = compile_file(ROOT / "tests/headers/library.cuh")

    def test_the_kernels_assertions_hold(self):
        for name in "text", "algorithms", "thrust_algorithms", "complex_numbers":
            with self.subTest(name):
                batch = run(self.program, name, [Slot(pack("i", [0]))])
                self.assertIsNone(batch.violation)
                self.assertEqual(batch.contents[0], pack("i", [1]))

    def test_no_access_is_unchecked(self):
        for kernel in self.program.kernels.values():
            self.assertEqual(check_kernel(self.program.guarded, kernel)[1], [])

    def test_an_overrun_has_the_callers_line(self):
        violation = run(self.program, "overrun", [Slot(pack("i", [0]))]).violation
        line = self.program.line_of("strlen((char *)y)")
        self.assertEqual((violation.kind, violation.offset, violation.line), (READ, 4, line))


if __name__ == "__main__":
    tally.main()
