"""bench/network gives figures, and only for right answers: test_benchmark.py DEVICE [TEST]."""

import json
import subprocess
import sys
from pathlib import Path

import tally
from command_case import DEVICE, EXAMPLES
from service_case import ROOT, ServiceCase

BUILD = EXAMPLES.parent


class Benchmark(ServiceCase):
    def test_it_compares_the_services(self):
        script = [sys.executable, ROOT / "bench/network/compare.py", BUILD, "--device", DEVICE]
        brief = ["--sizes", "4096", "--rounds", "1", "--milliseconds", "20", "--json", "figures"]
        table = subprocess.check_output([*script, *brief, "--connections", "4"], text=True)
        (row,) = json.loads(Path("figures").read_text())["rows"]
        rates = {name: figures["per_s"] for name, figures in row["services"].items()}
        scaling = row["ratios"]["kernel x4 / kernel x1"]["median"]
        self.assertAlmostEqual(scaling, rates["kernel x4"] / rates["kernel x1"])
        self.assertAlmostEqual(
            row["ratios"]["kernel x1 / echo x1"]["median"], rates["kernel x1"] / rates["echo x1"]
        )
        self.assertIn(f"running on {DEVICE}", table)
        self.assertRegex(table, rf"kernel x4 / kernel x1 +{scaling:.2f} .* target 2.5")

    def test_a_wrong_answer_or_a_refusal_stops_it(self):
        self.start(max_request=1024)
        for size, cause in [(1024, "a wrong answer"), (2048, "the limit is 1024")]:
            words = [BUILD / "bench/network/load", "--port", self.port, "--bytes", size]
            words += ["--connections", 1, "--window", 1, "--milliseconds", 20]
            done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    tally.main()
