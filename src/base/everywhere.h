/* For arithmetic that is written once, and compiled for the GPU as well as the CPU. */
#ifndef WS_BASE_EVERYWHERE_H
#define WS_BASE_EVERYWHERE_H

#ifdef __CUDACC__
#define WS_EVERYWHERE __host__ __device__ static inline
#else
#define WS_EVERYWHERE static inline
#endif

#endif
