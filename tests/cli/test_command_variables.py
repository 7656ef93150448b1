"""Variables by name on the command line: test_command_variables.py DEVICE [TEST]."""

from pathlib import Path

import numpy as np
import tally
from command_case import PENSTOCK, CommandCase

SOURCE = """
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
__constant__ float gain;
__constant__ int n;
namespace dsp { __constant__ short taps[4]; }
__device__ unsigned seen[3] = {100};
__global__ void weigh(const char *x, float *y) {
    if (INDEX < n) y[INDEX] = gain * dsp::taps[x[INDEX] % 4], atomicAdd(&seen[x[INDEX] % 3], 1);
}
"""


class Variables(CommandCase):
    source = SOURCE

    def test_arguments_with_a_name_fill_variables_and_keep_state(self):
        np.save("taps.npy", np.array([1, 2, 3, 4], ">i2"))
        Path("two").write_bytes(np.array([5, 6], "<i2"))
        for taps, values in [
            ("taps=const:taps.npy", [1, 2, 3, 4]),
            ("dsp::taps=i16:const,padded:two", [5, 6, 0, 0]),
        ]:
            named = [taps, "n=count", "seen=state:seen.npy"]
            self.succeed("weigh", "gain=-0.5", "in:x", *named, "out:y.npy", "--batch=3")
            self.assertEqual(list(np.load("y.npy")), [-0.5 * values[c % 4] for c in b"abcdefgh"])
            self.assertEqual(list(np.load("seen.npy")), [102, 3, 3])

    def test_a_variable_that_lacks_its_value_or_gets_a_wrong_one_is_refused(self):
        np.save("taps.npy", np.zeros(4, "f2"))
        Path("two").write_bytes(bytes(4))
        for status, cause, named in [
            (1, "k.cu:3: nothing fills the variable gain, which weigh uses", ["taps=const:x"]),
            (1, "no launch uses a variable gian", ["gian=1"]),
            (1, "as in NAME=const,padded:PATH", ["gain=1", "taps=const:two"]),
            (1, "astype('int16')", ["gain=1", "taps=const:taps.npy"]),
            (2, "a parameter's argument has no name", ["gain=in:x"]),
        ]:
            self.refuse(status, cause, self.words("weigh", "in:x", "out:old", "n=count", *named))

    def test_check_lists_the_variables(self):
        output = self.end_with(0, [PENSTOCK, "check", "k.cu", "--arch", "cpu"]).stdout.decode()
        self.assertIn("  variable   dsp::taps, 8 bytes of short: needs a value\n", output)
        self.assertIn("  variable   seen, 12 bytes of unsigned int, written\n", output)


if __name__ == "__main__":
    tally.main()
