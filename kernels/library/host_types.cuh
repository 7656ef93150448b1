// Handles of the host, which a struct that kernels use can have among its members.
#pragma once

typedef struct _IO_FILE FILE;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUstream_st *cudaStream_t;
typedef unsigned long long CUdeviceptr;
#ifdef PENSTOCK_CPU
typedef enum cudaError { cudaSuccess } cudaError_t;
#endif
