"""What a build gives its users: headers, exports, an installation, and a build with no toolkit."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import tally

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = Path(os.environ["BUILD_FOLDER"]) / "lib/libpenstock.so"
HEADERS = sorted((ROOT / "include/penstock").glob("*.h"))


def run(*words, status=0, **options):
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == status, done.stdout
    return done.stdout


class Build(unittest.TestCase):
    def test_each_header_compiles_alone_as_c_and_as_cxx(self):
        flags = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT}/include"]
        self.assertGreater(len(HEADERS), 5)
        for header in HEADERS:
            source = f"#include <penstock/{header.name}>\n"
            self.assertEqual(run("cc", "-std=c11", *flags, "-xc", "-", input=source), "")
            self.assertEqual(run("c++", "-std=c++17", *flags, "-xc++", "-", input=source), "")

    def test_structs_can_be_started_in_cxx(self):
        for standard, fields in (("c++17", ""), ("c++20", ", .depth = 2")):
            source = (
                "#include <penstock/penstock.h>\n"
                f"constexpr penstock_options options = {{PENSTOCK_OPTIONS_INIT{fields}}};\n"
                "constexpr penstock_batch batch = {PENSTOCK_BATCH_INIT};\n"
                "static_assert(options.size == sizeof options);\n"
                "static_assert(batch.shape_stride == sizeof(penstock_shape));\n"
            )
            flags = [f"-std={standard}", "-fsyntax-only", "-pedantic", f"-I{ROOT}/include"]
            self.assertEqual(run("c++", *flags, "-xc++", "-", input=source), "")

    def test_the_library_exports_its_api_and_needs_only_libc_and_libuv(self):
        text = "".join(header.read_text() for header in HEADERS)
        declared = set(re.findall(r"^PENSTOCK_API [^(]*?(\w+)\(", text, re.MULTILINE))
        exported = set(run("nm", "-D", "--defined-only", "--format=posix", LIBRARY).splitlines())
        self.assertEqual({line.split()[0] for line in exported}, declared)
        needed = set(re.findall(r"NEEDED.*\[(lib[a-z+]+)", run("readelf", "-d", LIBRARY)))
        self.assertEqual(needed - {"libpthread", "libdl"}, {"libc", "libuv"})

    def test_a_build_without_the_toolkit_says_so_installs_and_can_be_moved(self):
        with tempfile.TemporaryDirectory() as folder:
            build, prefix, moved = (Path(folder, name) for name in ("build", "prefix", "moved"))
            options = ["-Dcuda=disabled", "-Dtests=disabled", "-Doptimization=0", "--libdir=lib"]
            self.assertIn(
                "cpu only", run("meson", "setup", build, ROOT, *options, f"--prefix={prefix}")
            )
            run("meson", "install", "-C", build)
            run("rm", "-r", build)

            # The build folder is on the library path that the test runner sets.
            paths = os.environ.get("LD_LIBRARY_PATH", "").split(":")
            env = {
                **os.environ,
                "LD_LIBRARY_PATH": ":".join(p for p in paths if Path(p) != LIBRARY.parent),
                "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig:{os.getenv('PKG_CONFIG_PATH', '')}",
            }
            flags = run("pkg-config", "--cflags", "--libs", "penstock", env=env).split()
            program = Path(folder, "minimal")
            run(
                "cc", ROOT / "examples/minimal.c", *flags, f"-Wl,-rpath,{prefix}/lib", "-o", program
            )
            self.assertEqual(run(program, env=env).split()[-1], "49")

            prefix.rename(moved)
            info = [moved / "bin/penstock", "info", "--device"]
            self.assertRegex(run(*info, "cpu", env=env), r"compiler +\S")
            self.assertIn("built without the CUDA toolkit", run(*info, "cuda", status=1, env=env))


if __name__ == "__main__":
    tally.main()
