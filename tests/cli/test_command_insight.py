"""--explain and --trace: test_command_insight.py DEVICE [TEST]."""

import json
import os
import subprocess
import time
from pathlib import Path

import tally
from command_case import DEVICE, PENSTOCK, CommandCase


def events_of(text, category):
    return [each for each in json.loads(text)["traceEvents"] if each.get("cat") == category]


def rows_of(stderr):
    lines = stderr.decode().splitlines()
    return {line[:11].strip(): line[11:] for line in lines if not line.startswith("penstock:")}


class Insight(CommandCase):
    source = """
    __global__ void copy(const char *x, char *y, int n)
    {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n && x[i] == '!')
            __trap();
        if (i < n)
            y[i] = x[i];
    }
    """

    def copy(self, *options, to="old"):
        return self.words("copy", "in:x", "out:" + to, "count", *options)

    def test_a_trace_has_the_compile_and_every_batch(self):
        self.end_with(0, self.copy("--batch", "3", "--trace", "t.json"))
        self.assertEqual(Path("old").read_bytes(), b"abcdefgh")
        text = Path("t.json").read_bytes()
        self.assertEqual([each["name"] for each in events_of(text, "compile")], ["k.cu"])
        kernels = sorted(
            (each["name"], each["args"]["batch"] + member)
            for each in events_of(text, "kernel")
            for member in range(each["args"]["batches"])
        )
        self.assertEqual(kernels, [("copy", 1), ("copy", 2), ("copy", 3)])

    def test_a_map_can_trace_to_standard_output(self):
        words = ["map", "y = x", "x=u8:in:x", "y=u8:out:y", "--device", DEVICE, "--trace=-"]
        (kernel,) = events_of(self.end_with(0, [PENSTOCK, *words]).stdout, "kernel")
        self.assertEqual(kernel["args"]["batches"], 1)

    def test_a_run_that_a_fault_stops_leaves_only_its_trace(self):
        Path("x").write_bytes(b"abcd!fgh")
        options = ["--batch", "4", "--trace", "t.json", "--explain"]
        for guard in ([], ["--unguarded"]):
            done = self.end_with(3, self.copy(*options, *guard))
            self.assertEqual(Path("old").read_bytes(), b"precious")
            self.assertNotIn(b"bound by", done.stderr)
            fault = events_of(Path("t.json").read_bytes(), "fault")[-1]
            self.assertEqual((fault["name"], fault["args"]["batch"]), ("fault", 2))

    def test_a_trace_replaces_no_file_of_the_run(self):
        for name in ("k.cu", "x", "old"):
            os.symlink(name, name + ".json")
            self.refuse(2, "which the run uses", self.copy("--trace", name + ".json"))
        self.refuse(2, "which the run uses", self.copy("--trace", "n.json", to="n.json"))
        self.refuse(2, "which the run uses", self.copy("--trace", "-", to="-"))
        self.refuse(2, "takes FILE.json", self.copy("--trace", "old"))
        self.refuse(2, "takes FILE.json", self.copy("--trace"))

    def test_a_trace_that_cannot_be_written_leaves_the_outputs_as_they_were(self):
        self.refuse(1, "cannot write absent/t.json", self.copy("--trace", "absent/t.json"))
        self.refuse(1, "No space left", self.copy("--trace", "/dev/full"))

    def test_the_report_blames_a_slow_pipe_in_the_words_of_the_command(self):
        words = self.words("copy", "in:-", "out:-", "count", "--batch", "1", "--explain")
        pipe = subprocess.PIPE
        with subprocess.Popen(words, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            for _ in range(8):
                # The pause outweighs the batch however slow the machine is.
                start = time.monotonic()
                process.stdin.write(b"a")
                self.assertEqual(process.stdout.read(1), b"a")
                time.sleep(min(0.02 + 10 * (time.monotonic() - start), 0.5))
            rows = rows_of(process.communicate()[1])
        self.assertIn("the caller", rows["bound by"])
        self.assertIn("Use faster files", rows["advice"])
        self.assertNotIn("note", rows)

    def test_the_report_blames_an_output_that_is_slow_after_the_last_batch(self):
        Path("x").write_bytes(b"a" * (4 << 20))
        words = self.copy("--batch", "262144", "--explain", to="-")
        pipe = subprocess.PIPE
        start = time.monotonic()
        with subprocess.Popen(words, bufsize=0, stdout=pipe, stderr=pipe) as process:
            self.assertEqual(process.stdout.read(1), b"a")
            time.sleep(1 + 2 * (time.monotonic() - start))
            rows = rows_of(process.communicate()[1])
        self.assertIn("the caller", rows["bound by"])
        self.assertIn("Use faster files", rows["advice"])

    def test_a_short_run_says_that_it_is_short(self):
        rows = rows_of(self.end_with(0, self.copy("--explain", "--batch=auto")).stderr)
        self.assertIn("1 batch in 1 flight", rows["over"])
        self.assertIn("Under 8 batches say little", rows["note"])
        self.assertNotRegex(rows["note"], "try|larger|smaller", "that is for the advice")
        Path("x").write_bytes(b"")
        rows = rows_of(self.end_with(0, self.copy("--explain", "--batch=auto")).stderr)
        self.assertEqual([*rows], ["bound by", "advice"])
        self.assertIn("not empty", rows["advice"])
        self.assertIn(
            "not empty", rows_of(self.end_with(0, self.copy("--explain")).stderr)["advice"]
        )

    def test_the_advice_for_one_batch_is_not_to_resize_it(self):
        rows = rows_of(self.end_with(0, self.copy("--explain")).stderr)
        self.assertNotRegex(rows["advice"], "(larger|smaller) --batch|--coalesce")


if __name__ == "__main__":
    tally.main()
