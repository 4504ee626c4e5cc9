/* A million runs of an exported model on a GPU, each with a start of its own and, if the model is
 * one of equations, with parameters of its own.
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
#include <vector>

constexpr size_t RUNS = 1 << 20, THREADS_PER_BLOCK = 128;
constexpr double END_TIME = 10, SCATTER = 0.05; /* of each start and parameter, as a share of it */

using numbers = thrust::device_vector<double>;

/* starts is [RUNS][PLANT_STATES], parameters [RUNS][PLANT_PARAMETERS], and ends
 * [RUNS][PLANT_MEASURED]. A failed run ends in NaN. */
__global__ void run_all(const double *starts, const double *parameters, double *ends) {
    const size_t k = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
#ifdef PLANT_DEFAULT_INPUTS
    const double u[] = PLANT_DEFAULT_INPUTS;
#else
    const double *u = nullptr;
#endif
    plant_run run;
    double x[PLANT_STATES], *y = ends + k * PLANT_MEASURED;
#ifdef PLANT_DEFAULT_PARAMETERS
    const plant_status status = plant_start_with(parameters + k * PLANT_PARAMETERS, &run, 0,
                                                 END_TIME, starts + k * PLANT_STATES);
#else
    const plant_status status = plant_start(&run, 0, END_TIME, starts + k * PLANT_STATES);
#endif
    if (status == PLANT_OK && plant_step(&run, END_TIME, u, nullptr, x) == PLANT_OK)
        plant_measure(&run, x, u, y);
    else
        for (size_t i = 0; i < PLANT_MEASURED; i++)
            y[i] = NAN;
}

/* [RUNS][usual.size()], on the device. */
static numbers scattered(const std::vector<double> &usual, std::mt19937_64 &random) {
    std::normal_distribution<double> factor(1, SCATTER);
    thrust::host_vector<double> drawn(RUNS * usual.size());
    for (size_t cell = 0; cell < drawn.size(); cell++)
        drawn[cell] = usual[cell % usual.size()] * factor(random);
    return drawn;
}

int main() {
    std::mt19937_64 random;
    numbers starts = scattered(PLANT_DEFAULT_STATE, random), parameters;
#ifdef PLANT_DEFAULT_PARAMETERS
    parameters = scattered(PLANT_DEFAULT_PARAMETERS, random);
#endif
    numbers results(RUNS * PLANT_MEASURED);
    run_all<<<RUNS / THREADS_PER_BLOCK, THREADS_PER_BLOCK>>>(
        starts.data().get(), parameters.data().get(), results.data().get());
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
