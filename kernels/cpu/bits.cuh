// CUDA's integer and bit intrinsics, for the cpu device.
