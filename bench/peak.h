/* The arithmetic that this machine can do at best. */
#ifndef BENCH_PEAK_H
#define BENCH_PEAK_H

#include <odelock/base.h>

/* GFLOP/s in float32, with the instruction set in use. `threads` is 0 for one on each core. */
odl_status measure_peak(int threads, double seconds, double *gflops, odl_error *error);

#endif
