"""Measures examples/service over loopback: with one thread (x1) and with several, and with a light
kernel and as an echo, which leaves out the work.

The services take turns, and a ratio is the median of the rounds' ratios. "serving" is the share of
the time for which a serving thread ran: well below 100%, something else set the pace. "load" is the
same for a thread of the load generator, which is the limit if that is near 100%.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from statistics import median

KERNEL = Path(__file__).resolve().parent / "light.cu"
MAX_OUTSTANDING_BYTES, MAX_OUTSTANDING_REQUESTS = 4 << 20, 128  # on each connection
ECHO_TARGET = 0.8
SCALING_TARGETS = {(4096, 4): 2.5}  # by the bytes of a request and the number of threads


@dataclass(frozen=True)
class Variant:
    mode: str  # "kernel", "echo" or "baseline"
    threads: int

    def __str__(self) -> str:
        return f"{self.mode} x{self.threads}"


@dataclass
class Service:
    variant: Variant
    pid: int
    port: str
    devices: list[str]

    def serving_seconds(self) -> float:
        """Returns the mean processor time of the serving threads, or else the main thread's."""
        tasks = Path(f"/proc/{self.pid}/task")
        stats = []
        for task in tasks.iterdir():
            with suppress(OSError):  # A thread of the library's can end meanwhile.
                stats.append((task / "stat").read_text())
        serving = [stat for stat in stats if "(serving)" in stat]
        serving = serving or [(tasks / f"{self.pid}/stat").read_text()]
        ticks = sum(int(n) for stat in serving for n in stat.rpartition(")")[2].split()[11:13])
        return ticks / os.sysconf("SC_CLK_TCK") / len(serving)


@dataclass
class Sample:
    per_s: float
    serving_share: float
    load_share: float


@dataclass
class Ratio:
    median: float
    least: float
    most: float
    target: float | None


@dataclass
class Row:
    bytes: int
    services: dict[str, Sample]
    ratios: dict[str, Ratio]


@contextmanager
def serving(variant: Variant, options: argparse.Namespace) -> Iterator[Service]:
    if variant.mode == "baseline":
        words = [options.baseline.resolve()]
    else:
        words = [options.build / "examples/service/service", "--threads", str(variant.threads)]
    words += [KERNEL, "--device", options.device, "--waiting", options.waiting]
    words += ["--echo"] if variant.mode == "echo" else []
    with (
        tempfile.NamedTemporaryFile("w") as log,
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            port = re.search(r":(\d+),", process.stdout.readline())
            logged = Path(log.name).read_text()
            if not port:
                sys.exit(logged)
            yield Service(variant, process.pid, port[1], re.findall("running on .*", logged))
        finally:
            process.terminate()


def load_seconds() -> float:
    """Returns the processor time of the children that have ended, which are load generators."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def take_sample(service: Service, size: int, options: argparse.Namespace) -> Sample:
    window = max(1, min(MAX_OUTSTANDING_REQUESTS, MAX_OUTSTANDING_BYTES // size))
    words = [options.build / "bench/network/load", "--port", service.port, "--bytes", size]
    words += ["--connections", options.connections, "--window", window]
    words += ["--milliseconds", options.milliseconds]
    words += ["--echo"] if service.variant.mode == "echo" else []
    serving_start, load_start, start = service.serving_seconds(), load_seconds(), time.monotonic()
    done = subprocess.run([str(word) for word in words], stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(1)
    elapsed = time.monotonic() - start
    return Sample(
        float(done.stdout),
        (service.serving_seconds() - serving_start) / elapsed,
        (load_seconds() - load_start) / elapsed / options.connections,
    )


def comparisons(
    size: int, options: argparse.Namespace
) -> Iterator[tuple[Variant, Variant, float | None]]:
    """Yields each variant, the one that it is compared with, and the target for their ratio."""
    kernel, echo, threads = Variant("kernel", 1), Variant("echo", 1), options.threads
    yield Variant("kernel", threads), kernel, SCALING_TARGETS.get((size, threads))
    # An echo's scaling shows how much of that the host's network allows.
    yield Variant("echo", threads), echo, None
    yield kernel, echo, ECHO_TARGET
    if options.baseline:
        yield kernel, Variant("baseline", 1), None


def compare(services: list[Service], size: int, options: argparse.Namespace) -> Row:
    samples: dict[Variant, list[Sample]] = {service.variant: [] for service in services}
    for number in range(options.rounds):
        # The order alternates, so that drift favours no service.
        for service in services[:: -1 if number % 2 else 1]:
            samples[service.variant].append(take_sample(service, size, options))
    row = Row(size, {}, {})
    for variant, taken in samples.items():
        row.services[str(variant)] = Sample(*map(median, zip(*map(astuple, taken), strict=True)))
    for upper, lower, target in comparisons(size, options):
        ratios = [a.per_s / b.per_s for a, b in zip(samples[upper], samples[lower], strict=True)]
        row.ratios[f"{upper} / {lower}"] = Ratio(median(ratios), min(ratios), max(ratios), target)
    return row


def print_row(row: Row) -> None:
    print(f"\n{f'{row.bytes} bytes':14} {'requests/s':>11}   GB/s  serving  load")
    for name, sample in row.services.items():
        rates = f"{sample.per_s:11,.0f} {sample.per_s * row.bytes / 1e9:6.2f}"
        print(f"  {name:12} {rates} {sample.serving_share:8.0%} {sample.load_share:5.0%}")
    for name, ratio in row.ratios.items():
        text = f"  {name:24} {ratio.median:5.2f} ({ratio.least:.2f} to {ratio.most:.2f})"
        if ratio.target:
            text += (
                f"  target {ratio.target}: {'met' if ratio.median >= ratio.target else 'missed'}"
            )
        print(text, flush=True)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/network/run",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("build", type=Path, help=argparse.SUPPRESS)
    add("--device", default="auto", help="as the service takes it")
    add("--waiting", default="adaptive", help="as the service takes it")
    add("--sizes", type=positive, nargs="+", default=[4096, 65536, 1048576], help="of a request")
    add("--threads", type=positive, default=4, help="of the services that have several")
    add("--connections", type=positive, default=12, help="each has a thread of the load generator")
    add("--baseline", type=Path, metavar="PROGRAM", help="another build of the service to compare")
    add("--rounds", type=positive, default=5, help="for each size")
    add("--milliseconds", type=positive, default=350, help="that are timed in each sample")
    add("--json", type=Path, metavar="FILE", help="write the figures there too")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    variants = [Variant(mode, n) for mode in ("kernel", "echo") for n in (1, options.threads)]
    variants += [Variant("baseline", 1)] if options.baseline else []
    rows = []
    with ExitStack() as stack:
        services = [stack.enter_context(serving(v, options)) for v in dict.fromkeys(variants)]
        devices = services[0].devices
        print(*devices, sep="\n")
        print(f"{options.connections} connections; GB/s are for each direction")
        for size in options.sizes:
            rows.append(compare(services, size, options))
            print_row(rows[-1])
    if options.json:
        figures = {"devices": devices, "rows": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
