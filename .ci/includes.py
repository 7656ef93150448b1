"""Checks that includes under lib/ point one way. docs/architecture.md explains the layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LIB = Path(__file__).resolve().parents[1] / "lib"

# Each component may include these others.
USES = {
    "base": "",
    "wire": "base",
    "client": "base wire",
    "ops": "base client",
    "interop": "base wire client",
    "cli": "base",
    "device": "base wire",
    "jit": "base wire",
    "worker": "base wire device jit",
}

# Within a component, a directory may include those before it. "." is the component's top.
LAYERS = {
    "client": "core process counters memory device compile plan pipeline queue telemetry .",
    "ops": ". array tiled",
    "cli": "common io formats args job stream commands .",
    "device": ". cpu cuda",
    "jit": "util source ptx dataflow symbols cache compat core headers cpu gpu stacks coalesce "
    "variables guard .",
    "worker": "engine .",
}

# This file chooses a device, so it has to see the directories that implement device.h.
EXEMPT = {"device/open.c"}


def locate(path: str) -> tuple[str, str]:
    parts = path.split("/")
    return parts[0], parts[1] if len(parts) > 2 else "."


def is_allowed(source: str, header: str) -> bool:
    component, directory = locate(source)
    other, other_directory = locate(header)
    if other != component:
        return other in USES[component].split() and header != "client/runtime.h"
    layers = LAYERS.get(component, ".").split()
    return other_directory in layers[: layers.index(directory) + 1]


def find_problems(path: Path) -> Iterator[str]:
    source = path.relative_to(LIB).as_posix()
    component, directory = locate(source)
    if component not in USES or directory not in LAYERS.get(component, ".").split():
        yield f"lib/{source}: its directory is not listed in .ci/includes.py"
        return
    for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
        # The other headers are those that the host shares with kernels/.
        if (LIB / header).exists() and source not in EXEMPT and not is_allowed(source, header):
            yield f"lib/{source}: it must not include {header}"


if __name__ == "__main__":
    problems = [line for path in sorted(LIB.rglob("*.[ch]")) for line in find_problems(path)]
    sys.exit("\n".join(problems) or None)
