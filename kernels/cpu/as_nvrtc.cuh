// The end of the cpu device's prelude. With these, source takes the paths that it takes on a GPU,
// and what stands behind `#if __CUDA_ARCH__ >= 300` is not skipped in silence. Code for later GPUs
// tends to use what is not here.

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 750
#define PENSTOCK_CPU 1
