"""examples/parquet against pyarrow's own filter."""

import needs  # noqa: F401

# isort: split
import ctypes as c
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scratch
import tally
from command_case import DEVICE, EXAMPLES, PENSTOCK
from pyarrow.compute import field

ROWS = 20011


def make_table():
    random = np.random.default_rng(4)

    def column(values, kind=None):
        return pa.array(values, kind, mask=random.random(ROWS) < 0.2)

    fractions = random.random(ROWS)
    cities = np.array(["Oslo", "Osl", "Oslo S", "", "Ålesund", "Bergen", "price"], object)
    return pa.table(
        {
            "id": np.arange(ROWS, dtype="u4"),
            "price": column(np.where(random.random(ROWS) < 0.05, np.nan, random.random(ROWS) * 50)),
            "count": column(random.integers(-5, 9, ROWS, "i2")),
            "city": column(random.choice(cities, ROWS), pa.string()),
            "note": column(random.choice(cities, ROWS), pa.large_string()),
            "paid": column(random.random(ROWS) < 0.5),
            "day": column(random.integers(0, 100, ROWS, "i4")).view(pa.date32()),
            "stamp": column(random.integers(0, 100, ROWS)).view(pa.timestamp("us")),
            "hash": column(random.integers(0, 9, ROWS, "u8")),
            "least": np.full(ROWS, -(1 << 63)),
            "long": column(fractions),
            "scaled": fractions * 1.1 - 1,
            "unit.cost €": column(random.choice(cities, ROWS), pa.string()).dictionary_encode(),
            "år": column(random.integers(0, 9, ROWS)),
            "tags": pa.array([[i] * (i % 3) for i in range(ROWS)]),
        }
    )


class Example(scratch.InFolder):
    table = make_table()

    def setUp(self):
        super().setUp()
        pq.write_table(self.table, "in", row_group_size=7001)

    def run_example(self, expression):
        script = EXAMPLES / "parquet/filter_parquet.py"
        words = [sys.executable, script, "in", expression, "out", "--batch-rows", "3001"]
        return subprocess.run([*words, "--device", DEVICE], capture_output=True, text=True)

    def assert_matches(self, expression, of_pyarrow):
        done = self.run_example(expression)
        wanted = pq.read_table("in").filter(of_pyarrow)
        self.assertEqual((done.stderr, done.returncode), ("", 0))
        self.assertEqual(done.stdout, f"kept {len(wanted)} of {ROWS} rows\n")
        result = pq.read_table("out")
        # To pyarrow, no NaN equals another.
        self.assertEqual(result.schema, wanted.schema)
        self.assertEqual(*(table.drop_columns("price").to_pydict() for table in (result, wanted)))
        np.testing.assert_array_equal(result["price"], wanted["price"])
        return len(wanted)

    def test_numbers_booleans_and_nulls(self):
        kept = self.assert_matches(
            "!(price * count <= 100 && paid) && id > -1 || is_null(day) && -count >= 2",
            ~((field("price") * field("count") <= 100) & field("paid")) & (field("id") > -1)
            | field("day").is_null() & (field("count") <= -2),
        )
        self.assertTrue(0 < kept < ROWS)

    def test_strings(self):
        kept = self.assert_matches(
            'city == "Oslo" || note > "price" || city < note && "" != city && city != "//NULL 01"',
            (field("city") == "Oslo")
            | (field("note") > "price")
            | (field("city") < field("note")) & (field("city") != ""),
        )
        self.assertTrue(0 < kept < ROWS)

    def test_unsigned_and_signed_numbers_compare_by_their_values(self):
        kept = self.assert_matches(
            "count < hash && hash != -1 && !(hash <= count) && count < 0x8000000000000000",
            field("count") < field("hash"),
        )
        self.assertTrue(0 < kept < ROWS)

    def test_a_quotient_that_no_integer_has_is_null(self):
        kept = self.assert_matches(
            "is_null(least / count) && is_null(least % count) && is_null(1 / (count + 1) / count)"
            " && !is_null(1.05e-03 / count)",
            field("count").isin([0, -1]),
        )
        self.assertTrue(0 < kept < ROWS)

    def test_a_product_is_rounded_before_it_is_added(self):
        # With a second column in the sum, its check for nulls would keep the two steps apart.
        wanted = field("long") * 1.1 - 1 == field("scaled")
        self.assertGreater(self.assert_matches("`long` * 1.1 - 1 == scaled", wanted), ROWS / 2)

    def test_any_name_and_a_dictionary(self):
        kept = self.assert_matches(
            '`long` < 0.5 && `unit.cost €` > "`Oslo`" && år > 3',
            (field("long") < 0.5)
            & (field(("unit.cost €",)).cast(pa.string()) > "`Oslo`")
            & (field("år") > 3),
        )
        self.assertTrue(0 < kept < ROWS)

    def test_no_row_is_kept(self):
        self.assertEqual(self.assert_matches("count > 8", field("count") > 8), 0)

    @unittest.skipUnless(os.environ["TOOLKIT_FOLDER"], "the build has no CUDA toolkit")
    def test_the_kernel_compiles_for_a_gpu(self):
        class Column(c.Structure):
            _fields_ = [("name", c.c_char_p), ("size", c.c_size_t), ("type", c.c_uint32 * 2)]

        kernel_source = c.CDLL(str(EXAMPLES / "parquet/librow_filter.so")).kernel_source
        kernel_source.restype = c.c_char_p
        kinds = {b"number": (1, 9), b"flag": (2, 5), b"text": (3, 3), b"hash": (1, 8)}
        columns = (Column * 4)(*(Column(name, 16, kind) for name, kind in kinds.items()))
        prelude = (EXAMPLES / "parquet/nullable.cuh").read_bytes()
        expression = b'-number / 2 > 1 && !flag || "a" <= text || is_null(text)'
        expression += b" || hash % 3 > hash || hash < -1"
        Path("k.cu").write_bytes(kernel_source(prelude, columns, c.c_size_t(4), expression))
        done = subprocess.run([PENSTOCK, "check", "k.cu", "--arch", "sm_90"], capture_output=True)
        self.assertEqual((done.stderr, done.returncode), (b"", 0))

    def test_a_failure_gives_its_cause_and_leaves_the_output_alone(self):
        Path("out").write_text("precious")
        for expression, cause in (
            ("count > prize", "(?s)does not compile.*expression.1.*prize"),
            ("city == 'Oslo'", "double quotes"),
            ("count = id", "does not compile"),
            ("1 < count < 5", "write 1 < x && x < 9"),
            ("count == 1 || 2", "write x == 1 .. x == 2"),
            ("count != NULL", "use is_null"),
            ("count // 2 == 1", "would start a comment"),
            ("day > 2024-01-01", "days since 1970"),
            ("count < 010", "octal"),
            ("stamp > day", "same unit, but stamp is in us, day is in days"),
            ("`prize` > 1", "no column `prize`"),
            ("tags > 1", "tags: a column of the Arrow type list"),
            ('"id" == 1', "names none of the columns: id, price"),
        ):
            with self.subTest(expression):
                done = self.run_example(expression)
                self.assertRegex(done.stderr, cause)
                self.assertEqual(done.returncode, 1)
                self.assertEqual(Path("out").read_text(), "precious")
                self.assertCountEqual(os.listdir(), ["in", "out"])


if __name__ == "__main__":
    tally.main()
