/* A million runs of an exported model on a GPU, each from a start of its own.
 *
 *     odelock export MODEL DATA --format c -o plant.c
 *     nvcc -O2 -arch=native -I. ensemble.cu -o ensemble
 *     ./ensemble
 *
 * The model's inputs, if it has any, stay at their defaults. */
#include "plant.c"

#include <cstdio>
#include <random>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

constexpr size_t RUNS = 1 << 20, THREADS_PER_BLOCK = 128;
constexpr double END_TIME = 10, SCATTER = 0.05; /* of each start, as a share of it */

/* starts is [RUNS][PLANT_STATES], and ends [RUNS][PLANT_MEASURED]. A failed run ends in NaN. */
__global__ void run_all(const double *starts, double *ends) {
    const size_t k = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
#ifdef PLANT_DEFAULT_INPUTS
    const double u[] = PLANT_DEFAULT_INPUTS;
#else
    const double *u = nullptr;
#endif
    plant_run run;
    double x[PLANT_STATES], *y = ends + k * PLANT_MEASURED;
    if (plant_start(&run, 0, END_TIME, starts + k * PLANT_STATES) == PLANT_OK &&
        plant_step(&run, END_TIME, u, nullptr, x) == PLANT_OK)
        plant_measure(&run, x, u, y);
    else
        for (size_t i = 0; i < PLANT_MEASURED; i++)
            y[i] = NAN;
}

int main() {
    const double usual[] = PLANT_DEFAULT_STATE;
    std::mt19937_64 random;
    std::normal_distribution<double> factor(1, SCATTER);
    thrust::host_vector<double> drawn(RUNS * PLANT_STATES);
    for (size_t cell = 0; cell < drawn.size(); cell++)
        drawn[cell] = usual[cell % PLANT_STATES] * factor(random);

    thrust::device_vector<double> starts = drawn, results(RUNS * PLANT_MEASURED);
    run_all<<<RUNS / THREADS_PER_BLOCK, THREADS_PER_BLOCK>>>(starts.data().get(),
                                                             results.data().get());
    const cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    const thrust::host_vector<double> ends = results;

    const char *const names[] = PLANT_OUTPUT_NAMES;
    for (size_t i = 0; i < PLANT_MEASURED; i++) {
        double mean = 0, squares = 0;
        for (size_t k = 0; k < RUNS; k++)
            mean += ends[k * PLANT_MEASURED + i] / RUNS;
        for (size_t k = 0; k < RUNS; k++)
            squares += std::pow(ends[k * PLANT_MEASURED + i] - mean, 2);
        std::printf("%s at t = %g: %g +- %g\n", names[i], END_TIME, mean,
                    std::sqrt(squares / (RUNS - 1)));
    }
}
