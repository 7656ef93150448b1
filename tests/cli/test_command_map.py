"""`penstock map`: test_command_map.py DEVICE [TEST]."""

from array import array
from pathlib import Path

import tally
from command_case import DEVICE, PENSTOCK, CommandCase


def numbers(code, path):
    return list(array(code, Path(path).read_bytes()))


class Map(CommandCase):
    def words(self, *args):
        return [PENSTOCK, "map", "--device", DEVICE, *args]

    def test_a_file_a_pipe_and_nothing(self):
        x = array("f", range(-5000, 5001))
        Path("x").write_bytes(x)
        expected = array("f", (2 * value + 1 for value in x)).tobytes()
        for batch in ([], ["--batch=777", "--checked"], ["--batch=all"]):
            self.succeed("y = 2 * x + 1", "x=f32:in:x", "y=f32:out:y", *batch)
            self.assertEqual(Path("y").read_bytes(), expected)
        for piped, result in ((x.tobytes(), expected), (b"", b"")):
            done = self.succeed("y = 2 * x + 1", "x=f32:in:-", "y=f32:out:-", input=piped)
            self.assertEqual(done.stdout, result)

    def test_several_of_each_kind_and_a_define(self):
        Path("p").write_bytes(array("h", [-3, 4, 5]))
        Path("q").write_bytes(array("d", [0.5, 1.5, 2.5]))
        Path("n").write_bytes(array("Q", [1, 2, 3]))
        files = ["p=i16:in:p", "q=f64:in:q", "s=f64:out:s", "odd=u8:out:odd", "n=u64:inout:n"]
        scalars = ["a=f32:-2.5", f"big=u64:{2**63 + 1}"]
        expression = "s = a * p + q; if (p % 2) SET; n += big // the rest is a comment"
        self.succeed(expression, *files, *scalars, "-DSET=odd = 7", "--batch=2")
        self.assertEqual(numbers("d", "s"), [8, -8.5, -10])
        self.assertEqual(numbers("B", "odd"), [7, 0, 7])
        self.assertEqual(numbers("Q", "n"), [2**63 + 2, 2**63 + 3, 2**63 + 4])

    def test_i_counts_through_the_whole_file_and_has_a_sign(self):
        for batch in ("3", "all"):
            self.succeed("y = i - 2", "x=u8:in:x", "y=f64:out:y", "--batch", batch)
            self.assertEqual(numbers("d", "y"), list(range(-2, 6)))

    def test_a_call_may_assign(self):
        self.succeed("modff(x / 2.0f, &y)", "x=u8:in:x", "y=f32:out:y")
        self.assertEqual(numbers("f", "y"), [letter // 2 for letter in b"abcdefgh"])

    def test_a_variable_may_be_named_i(self):
        self.succeed("i -= 32", "i=u8:inout:x", "--batch=3")
        self.assertEqual(Path("x").read_bytes(), b"ABCDEFGH")

    def test_an_expression_that_indexes_is_guarded_unless_it_opts_out(self):
        expression = "const char *letters = LETTERS; y = letters[x - 'a']; assert(x != 'e')"
        words = self.words(expression, '-DLETTERS="ABCDEFGH"', "x=u8:in:x", "y=u8:out:old")
        guarded = "faulted at expression:1: the assertion"
        self.refuse(3, guarded, words)
        self.assertNotIn(guarded, self.end_with(3, [*words, "--unguarded"], text=True).stderr)

    def test_a_failed_batch(self):
        expression = "if (x == 'e') __trap(); y = i + 1; x++"
        words = self.words(expression, "x=u8:inout:x", "y=u8:out:old", "--batch=3")
        self.refuse(3, "batch 1: ", words)
        self.assertEqual(Path("x").read_bytes(), b"abcdefgh")
        self.end_with(3, [*words, "--keep-going"])
        self.assertEqual(Path("x").read_bytes(), b"bcddefhi")
        self.assertEqual(numbers("B", "old"), [1, 2, 3, 0, 0, 0, 7, 8])

    def test_bad_input(self):
        Path("three").write_bytes(bytes(3))
        line = "expression:1:" if DEVICE == "cpu" else "expression(1)"
        for cause, expression, other in (
            (line, "y = x + oops", "z=u8:1"),
            (line, "y = x = 1", "z=u8:1"),
            (line, "float y = x", "z=u8:1"),
            (line, "int z = 2; y = x * z", "z=u8:1"),
            ("256 does not fit", "y = x + z", "z=u8:256"),
            ("x has 8 items, and three has 3", "y = x + z", "z=u8:in:three"),
            ("not a whole number of 2-byte elements (z=i16)", "y = x + z", "z=i16:in:three"),
            ('"int" belongs to C++', "y = x", "int=u8:1"),
        ):
            with self.subTest(cause):
                self.refuse(1, cause, self.words(expression, "x=u8:in:x", "y=u8:out:old", other))

    def test_bad_usage(self):
        x, y = "x=u8:in:x", "y=u8:out:old"
        for cause, args in (
            ("needs an expression", []),
            ("needs an expression", [x, y]),
            ("assigns nothing", ["y == x", x, y]),
            ("assigns nothing", ["y == sqrtf(x)", x, y]),
            ("assigns nothing", ["x * 2 <= y", x, y]),
            ("is the expression in quotes?", ["y", "=", "x", x, y]),
            ("needs a type after its =", ["y = x", "x=in:x", y]),
            ("needs a type after its =", ["y = a * x", x, y, "a=2.5"]),
            ("has to be followed by in:PATH", ["y = x", "x=u8:in,item=2:x", y]),
            ("has to be followed by in:PATH", ["y = x", x, y, "n=i32:count"]),
            ("longer than 255 characters", ["y = x", x, y, "a" * 256 + "=u8:1"]),
            ("two variables are named x", ["y = x", x, y, "x=u8:1"]),
            ("never assigns y, so old would be all zeros", ["2 * xy", "xy=u8:in:x", y]),
            ("needs an in:PATH", ["y = 1", y]),
            ("needs an out:PATH", ["x + 1", x]),
            ("two outputs", ["y = z = x", x, y, "z=u8:out:old"]),
            ("map has no option --block", ["y = x", x, y, "--block", "32"]),
            ("at most 31 variables", ["y = x", x, y, *(f"a{n}=u8:1" for n in range(30))]),
        ):
            with self.subTest(cause):
                self.refuse(2, cause, self.words(*args))


if __name__ == "__main__":
    tally.main()
