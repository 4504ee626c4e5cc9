/* The arithmetic that this machine can do at best. */
#ifndef BENCH_PEAK_H
#define BENCH_PEAK_H

/* Multiplies and adds in registers for under a millisecond. Returns the operations that it did. */
typedef double peak_loop(void);

/* GFLOP/s in float32, with the instruction set in use. `threads` is 0 for one on each core. */
double measure_peak(int threads, double seconds);

#endif
