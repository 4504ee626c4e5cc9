/* Runs of an exported model, one for each thread of a GPU, as a library for ctypes. */
#include "plant.c"

#include <thrust/device_vector.h>

constexpr size_t THREADS_PER_BLOCK = 64;

using numbers = thrust::device_vector<double>;

/* starts is [runs][PLANT_STATES], and outputs [runs][rows][PLANT_MEASURED]. */
__global__ void predict_each(size_t runs, const double *starts, size_t rows, const double *times,
                             const double *inputs, double *outputs, int *statuses) {
    const size_t k = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    if (k < runs)
        statuses[k] = plant_predict(starts + k * PLANT_STATES, rows, times, inputs,
                                    outputs + k * rows * PLANT_MEASURED);
}

/* The same on the host's arrays. Returns the kernel's time in seconds, or -1 if it did not run. */
extern "C" double run_on_gpu(size_t runs, const double *starts, size_t rows, const double *times,
                             const double *inputs, double *outputs, int *statuses) {
    const numbers x(starts, starts + runs * PLANT_STATES), t(times, times + rows),
        u(inputs, inputs + rows * PLANT_INPUTS);
    numbers y(runs * rows * PLANT_MEASURED);
    thrust::device_vector<int> ends(runs);
    cudaEvent_t before, after;
    cudaEventCreate(&before);
    cudaEventCreate(&after);
    cudaEventRecord(before);
    predict_each<<<(runs + THREADS_PER_BLOCK - 1) / THREADS_PER_BLOCK, THREADS_PER_BLOCK>>>(
        runs, x.data().get(), rows, t.data().get(), u.data().get(), y.data().get(),
        ends.data().get());
    cudaEventRecord(after);
    float milliseconds = 0;
    if (cudaGetLastError() != cudaSuccess || cudaEventSynchronize(after) != cudaSuccess ||
        cudaEventElapsedTime(&milliseconds, before, after) != cudaSuccess)
        return -1;
    thrust::copy(y.begin(), y.end(), outputs);
    thrust::copy(ends.begin(), ends.end(), statuses);
    return milliseconds / 1000;
}
