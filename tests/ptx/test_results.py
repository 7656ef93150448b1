"""Right kernels give the same results guarded, alone and in groups, however odd they are."""

import unittest

import tally
from comparison import check_same_results, check_to_the_byte, guessed_arguments
from launch import Batch, Device, Slot, pack, run
from program import COALESCES, GUARDED, HAS_CHECKS, ROOT, USES_HEAP, compile_file, compile_text

SHAPES = """
struct Odd { char tag; double scale; short steps[3]; };
__noinline__ __device__ unsigned place() { return blockIdx.z * 100 + blockIdx.y * 10 + blockIdx.x; }
__noinline__ __device__ int step_of(const Odd &odd, int i) { return odd.steps[i % 3]; }
__device__ int rank()
{
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
#define BODY { y[rank()] = EXPRESSION + small + middle + 1000 * gridDim.z; }
#define PARAMETERS(qualifier) char small, int *y, qualifier Odd odd, short middle
#define EXPRESSION place() + odd.tag * odd.scale
__global__ void fields(PARAMETERS()) BODY
#undef EXPRESSION
#define EXPRESSION odd.steps[rank() % 3]
__global__ void indexed(PARAMETERS()) BODY
#undef EXPRESSION
#define EXPRESSION step_of(odd, rank())
__global__ void by_reference(PARAMETERS()) BODY
__global__ void grid_constant(PARAMETERS(const __grid_constant__)) BODY
"""
BLOCKS = {"turn_cubes": (4, 4, 4), "transpose": (16, 16), "tiled_product": (16, 16)}
NOT_INTERPRETED = {"to_grey", "word_table"}  # they have dot products of bytes
GRIDS = [(1, 1, 1), (3, 2, 2), (0, 1, 1), (1, 5, 1), (7, 1, 1), (1, 1, 3)]


def odd_arguments(seed):
    x = pack("i", [(i * 7919 + seed) % 1013 for i in range(256)])
    return [Slot(x), Slot(pack("i", range(seed, seed + 160))), 37 + seed]


def shape_arguments(seed):
    odd = pack("q", [seed]) + pack("d", [seed / 2]) + pack("h", [seed, -seed, 5, 0])
    return [-seed, Slot(bytes(4 * 6 * 12)), odd, -300 * seed]


class Results(unittest.TestCase):
    def check_group(self, program, name, members, block):
        """Each member gets what the original kernel gives it alone."""
        device = Device(program, name)
        batches = [Batch(device, arguments, grid) for arguments, grid in members]
        device.launch_group(batches, block)
        for batch in batches:
            alone = run(program, name, batch.arguments, batch.grid, block, is_original=True)
            self.assertEqual((batch.violation, batch.contents), (None, alone.contents))

    def test_odd_kernels(self):
        program = compile_file("odd.cu", "--coalesce")
        for name, kernel in program.kernels.items():
            with self.subTest(name):
                self.assertTrue(kernel.flags & GUARDED, program.log)
                self.assertEqual(bool(kernel.features & USES_HEAP), name == "linked_list")
                check_to_the_byte(program, name, odd_arguments(0), grid=2, block=32)

    def test_odd_kernels_in_groups(self):
        program = compile_file("odd.cu", "--coalesce")
        apart = {name for name, kernel in program.kernels.items() if not kernel.flags & COALESCES}
        self.assertLessEqual(apart, {"linked_list"}, program.log)
        for name in program.kernels.keys() - apart:
            with self.subTest(name):
                self.check_group(program, name, [(odd_arguments(n), n) for n in (1, 2)], 32)

    def test_the_corpus(self):
        paths = [*(ROOT / "tests/kernels").glob("*.cu"), ROOT / "bench/suites/guard/kernels.cu"]
        slot_count = 0
        for program in map(compile_file, paths):
            for name in program.kernels.keys() - NOT_INTERPRETED:
                with self.subTest(name):
                    arguments = guessed_arguments(program, name, 16)
                    launch = {"block": BLOCKS.get(name, 32), "shared_bytes": 4096}
                    slot_count += check_to_the_byte(program, name, arguments, **launch)
        self.assertGreater(slot_count, 150)

    def test_parameters_and_grids(self):
        for options in (), ("--coalesce",), ("--coalesce", "--unguarded"):
            program = compile_text("shapes.cu", SHAPES, *options)
            for name, kernel in program.kernels.items():
                with self.subTest(name, options=options):
                    self.assertEqual(bool(kernel.features & HAS_CHECKS), len(options) < 2)
                    launch = {"grid": (3, 2, 2), "block": (3, 2)}
                    check_same_results(program, name, shape_arguments(1), **launch)
                    if kernel.flags & COALESCES or options and name != "grid_constant":
                        members = [(shape_arguments(n), grid) for n, grid in enumerate(GRIDS)]
                        self.check_group(program, name, members, (3, 2))

    def test_a_large_struct_is_indexed_in_each_members_own_entry(self):
        source = """struct Taps { int w[64]; };
        __global__ void fir(char tag, int *y, Taps taps, int first, int count) {
            int sum = tag;
            for (int i = 0; i < count; i++) sum += taps.w[first + i] * y[i];
            y[0] = sum;
        }"""
        for options in ("--coalesce",), ("--coalesce", "--unguarded"):
            program = compile_text("taps.cu", source, *options)
            members = [
                [n, Slot(pack("i", range(1, 65))), pack("i", range(n, 64 + n)), first, count]
                for n, (first, count) in enumerate([(0, 64), (63, 1), (5, 22)])
            ]
            self.check_group(program, "fir", [(member, 1) for member in members], 1)

    def test_a_stray_index_into_a_struct_stays_within_the_members_arguments(self):
        source = """struct Taps { int w[64]; };
        __global__ void pick(int *y, Taps taps, int at) { *y = taps.w[at]; }"""
        device = Device(compile_text("pick.cu", source, "--coalesce"), "pick")
        # This index would reach the guard's epoch, and a greater one the next member.
        first = Batch(device, [Slot(bytes(4)), bytes(256), 72])
        device.launch_group([first, Batch(device, [Slot(bytes(4)), b"\x5e" * 256, 0])])
        self.assertEqual(first.contents[0], bytes(4))


if __name__ == "__main__":
    tally.main()
