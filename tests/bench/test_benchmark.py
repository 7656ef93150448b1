"""Tests the benchmark's command line and its parts on the cpu device, and timeline.py."""

import json
import os
import re
import statistics
import subprocess
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

import scratch
import tally
from command_case import EXAMPLES, PENSTOCK

MEASURE = EXAMPLES.parent / "bench" / "measure-without-gpu"
SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "timeline.py"
HAS_NVRTC = bool(os.environ["TOOLKIT_FOLDER"])
SVG = "{http://www.w3.org/2000/svg}"
LEFT, PLOT_WIDTH = 170, 640


def span(start_us, duration_us, name="k", kind="kernel", **args):
    event = {"ph": "X", "pid": 1, "tid": 1, "ts": 5000 + start_us, "dur": duration_us}
    return {**event, "cat": kind, "name": name, "args": args}


def write_trace(path, *events):
    lane = {"ph": "M", "tid": 1, "name": "thread_name", "args": {"name": "compute"}}
    lanes = [{**lane, "pid": pid} for pid in (1, 2)]
    trace = {"otherData": {"device": "a <device>"}, "traceEvents": [*lanes, *events]}
    Path(path).write_text(json.dumps(trace))


def run(*words):
    return subprocess.run(words, capture_output=True, text=True)


class Case(scratch.InFolder):
    def draw(self, *args):
        """Returns each bar's position and width, as fractions of the plot, and its label."""
        done = run(sys.executable, SCRIPT, *args, "-o", "t.svg")
        self.assertEqual(done.returncode, 0, done.stderr)
        return [
            (
                (float(bar.get("x")) - LEFT) / PLOT_WIDTH,
                float(bar.get("width")) / PLOT_WIDTH,
                bar.findtext(SVG + "title"),
            )
            for bar in ElementTree.parse("t.svg").iter(SVG + "rect")
        ]


class Benchmark(Case):
    def test_every_workload_runs_and_has_its_figures(self):
        done = run(MEASURE, "--only", "statistics,verdicts", "--repeats", "5", "--json", "r.json")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("say nothing about a GPU", done.stderr)
        results = json.loads(Path("r.json").read_text())
        self.assertEqual(
            [size["rows"][2]["target"] for size in results["statistics"]], [0.95, 0.98, 0.98]
        )
        bounds = {"UPLOAD", "DOWNLOAD", "KERNEL_MEMORY", "KERNEL_ARITHMETIC", "LAUNCH", "CALLER"}
        self.assertEqual({verdict["expected"] for verdict in results["verdicts"]}, bounds)
        self.assertNotIn("UNKNOWN", [verdict["found"] for verdict in results["verdicts"]])
        self.assertEqual(len(results["advice"]), len(results["verdicts"]))

    def test_the_guard_has_its_targets_and_changes_no_results(self):
        done = run(MEASURE, "--only", "guard", "--repeats", "5", "--json", "r.json")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        results = json.loads(Path("r.json").read_text())
        kernels = results["guard_kernels"]
        self.assertGreaterEqual(len(kernels), 20)
        self.assertEqual([each["name"] for each in kernels if not each["same_bits"]], [])
        bounds = [each.get("at_most", each.get("at_least")) for each in results["guard"]]
        self.assertEqual(bounds, [1.1, 1.5, 0, 0.98, 0.9, 0, 10, 1.3])
        values = [each["value"] for each in results["guard"]]
        mean, worst, differing, host_to_host, poisoned, failed, stop, first_compile = values
        ratios = [each["guarded"] for each in kernels]
        self.assertAlmostEqual(mean / statistics.geometric_mean(ratios), 1, places=2)
        self.assertAlmostEqual(worst, max(ratios), places=2)
        self.assertEqual((differing, failed), (0, 0))
        rows = {each["name"]: each["rows"] for each in results["guard_suites"]}
        self.assertAlmostEqual(host_to_host, rows["1 MiB batches"][1]["ratio"], places=2)
        self.assertAlmostEqual(poisoned, rows["64 KiB batches"][1]["ratio"], places=2)
        self.assertGreater(stop, 0)
        self.assertEqual(first_compile is not None, HAS_NVRTC)

    @unittest.skipUnless(HAS_NVRTC, "it takes NVRTC")
    def test_all_the_guards_kernels_are_guarded_for_a_gpu(self):
        done = run(PENSTOCK, "check", SCRIPT.parent / "suites/guard/kernels.cu", "--coalesce")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("\nwmma_product(", done.stdout)
        answers = re.findall(r"\n  (?:guarded|coalesces) +(\w+)", done.stdout)
        self.assertEqual(set(answers), {"yes"}, done.stderr)

    def test_its_traces_can_be_drawn_and_the_serial_one_has_one_batch_at_a_time(self):
        done = run(MEASURE, "--only", "timelines", "--traces", ".")
        self.assertEqual(done.returncode, 0, done.stderr)
        events = json.loads(Path("serial.json").read_text())["traceEvents"]
        # The zeroing of an output is an upload that has no bytes.
        stages = [
            e for e in events if e["ph"] == "X" and (e["cat"] == "kernel" or "bytes" in e["args"])
        ]
        spans = sorted((e["ts"], e["args"]["batch"]) for e in stages)
        self.assertEqual(len(spans), 8 * 3)
        self.assertEqual([batch for _, batch in spans], sorted(batch for _, batch in spans))
        labels = [bar[2] for bar in self.draw("serial.json", "overlapped.json")]
        self.assertIn("steps_4_4 of steps_4_4", labels)

    def test_a_bad_directory_for_traces_shows_before_anything_is_measured(self):
        for args, cause in [([], "takes --traces"), (["--traces", "none"], "cannot write in none")]:
            done = run(MEASURE, "--only", "cache,timelines", *args)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)
            self.assertNotIn("measuring", done.stderr)

    def test_the_quick_form_runs_the_parts_that_need_no_gpu_and_marks_its_results(self):
        Path("r.json").write_text("older results")
        done = run(MEASURE, "--quick", "--json", "r.json")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("are left out", done.stderr)
        self.assertIn("quick form", done.stdout)
        results = json.loads(Path("r.json").read_text())
        self.assertIs(results["quick"], True)
        for name, target, cases in [
            ("vector add, 1 MiB arrays", ("at_most", 6), ["cpu device", "C loop"]),
            ("vector add, 16 MiB arrays", ("at_most", 6), ["cpu device", "C loop"]),
            ("block reduction", ("at_least", 10), ["swapcontext", "cpu device"]),
        ]:
            for suffix in ("", ", unguarded"):
                suite = results["cpu device, " + name + suffix]
                self.assertIn(target, suite.items())
                self.assertEqual(list(suite["ms"]), cases)
                self.assertEqual([case["runs"] for case in suite["ms"].values()], [5, 5])
        measured = [each["name"] for each in results.get("guard", []) if each["value"] is not None]
        self.assertEqual(measured, ["first compile of saxpy"] if HAS_NVRTC else [])

    def test_bad_options_get_their_cause_and_leave_the_old_results(self):
        Path("r.json").write_text("old")
        for args, cause in [
            (["--only", "cpu,nothing"], "the parts are throughput,"),
            (["--only", ""], "the parts are throughput,"),
            (["--fast"], "usage: bench/run [--quick]"),
            (["cpu"], "usage: bench/run [--quick]"),
            (["--repeats", "4"], "--repeats takes a number from 5 to 199"),
            (["--repeats", "200"], "--repeats takes a number from 5 to 199"),
            (["--repeats", "9x"], "--repeats takes a number from 5 to 199"),
            (["--depths", "2,0"], "--depths takes a number from 1"),
            (["--only", "throughput"], "takes a working GPU"),
            (["--json", "none/r.json"], "cannot write none/r.json"),
        ]:
            with self.subTest(args):
                done = run(MEASURE, "--json", "r.json", *args)
                self.assertEqual(done.returncode, 1)
                self.assertIn(cause, done.stderr)
                self.assertNotIn("measuring", done.stderr)
                self.assertEqual(Path("r.json").read_text(), "old")


class Timeline(Case):
    def test_traces_share_one_scale(self):
        write_trace("a.json", span(0, 1000), span(3000, 1000))
        write_trace("b.json", span(70000, 2000))
        bars = [(0, 0.25, "k"), (0.75, 0.25, "k"), (0, 0.5, "k")]
        self.assertEqual(self.draw("a.json", "b.json"), bars)

    def test_each_device_has_its_own_lanes(self):
        write_trace("a.json", span(0, 1000), {**span(0, 1000), "pid": 2})
        self.assertEqual(self.draw("a.json"), [(0, 1, "k"), (0, 1, "k")])
        self.assertIn("1: compute", next(Path().glob("*.svg")).read_text())

    def test_a_time_range_is_cut_out(self):
        write_trace("a.json", span(0, 500), span(500, 1000), span(2500, 9000))
        bars = [(0, 0.25, "k"), (0.75, 0.25, "k")]
        self.assertEqual(self.draw("a.json", "--from", "1", "--to", "3"), bars)

    def test_compiles_can_be_left_out(self):
        write_trace("a.json", span(0, 3000, "k.cu", "compile"), span(3000, 1000))
        self.assertEqual(self.draw("a.json"), [(0, 0.75, "k.cu"), (0.75, 0.25, "k")])
        self.assertEqual(self.draw("a.json", "--flights"), [(0, 1, "k")])

    def test_names_stay_text(self):
        write_trace("a.json", span(0, 1, "</title><script>", pipeline='&"\x01\ud800\uffff\u00fc'))
        self.assertEqual(
            self.draw("a.json")[0][2], '</title><script> of &"\ufffd\ufffd\ufffd\u00fc'
        )

    def test_many_short_events_give_a_small_picture_with_the_fault_in_it(self):
        write_trace("a.json", *(span(i, 1) for i in range(20000)), span(999, 0, "oops", "fault"))
        labels = [bar[2] for bar in self.draw("a.json")]
        self.assertLessEqual(len(labels), PLOT_WIDTH + 2)
        self.assertIn("oops", labels)

    def test_bad_input_gets_its_cause_and_leaves_the_old_picture(self):
        write_trace("a.json", span(0, 1000))
        write_trace("empty.json")
        write_trace("endless.json", span(0, float("nan")))
        Path("list.json").write_text("[1]")
        Path("deep.json").write_text("[" * 100000)
        Path("cut.json").write_text("{")
        Path("t.svg").write_text("old")
        for args, cause in [
            (["none.json"], "No such file"),
            (["empty.json"], "no events"),
            (["endless.json"], "no proper time"),
            (["list.json"], "not a trace"),
            (["deep.json"], "not a trace"),
            (["cut.json"], "line 1"),
            (["a.json", "--from", "2"], "from 0 to 1 ms"),
            (["a.json", "--to", "nan"], "from 0 to 1 ms"),
            (["a.json", "-o", "a.json"], "end in .svg"),
            (["a.json", "-o", "none/t.svg"], "cannot write"),
        ]:
            with self.subTest(args):
                done = run(sys.executable, SCRIPT, "-o", "t.svg", *args)
                self.assertNotEqual(done.returncode, 0)
                self.assertIn(cause, done.stderr)
                self.assertNotIn("Traceback", done.stderr)
                self.assertEqual(Path("t.svg").read_text(), "old")


if __name__ == "__main__":
    tally.main()
