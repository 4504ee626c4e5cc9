/* odelock-bench: times one workload through the trainer that `fit` uses, or the driver that
 * `predict` uses, and prints one line of JSON. */
#include "base/error.h"
#include "base/parallel.h"
#include "base/random.h"
#include "fit/trainer.h"
#include "formats/safetensors.h"
#include "model/architecture.h"
#include "model/blocks.h"
#include "peak.h"
#include "predict/cheapest.h"
#include "system/graph_field.h"

#include <glib.h>
#include <stdio.h>

static const double SAMPLE_INTERVAL = 0.025, RTOL = 1e-5, ATOL = 1e-7;

typedef struct workload {
    const char *name;
    size_t states, layers, width, batch, points;
    bool trains;
} workload;

static const workload WORKLOADS[] = {
    {"small", 2, 1, 50, 20, 10, true},        {"medium", 8, 2, 64, 256, 32, true},
    {"wide", 32, 2, 256, 1024, 16, true},     {"rollout", 2, 1, 50, 1, 1000, false},
    {"ensemble", 8, 2, 64, 4096, 100, false},
};

typedef struct bench {
    workload load;
    odl_solver solver;
    char *arrays_path;
    int threads, resize, iterations;
    double seconds, rate;
    gboolean peak;

    odl_arena arena;
    odl_dynamics dynamics;
    double *parameters;
    double *starts;  /* [batch][states] */
    double *targets; /* [batch][points][states] */
    odl_trainer trainer;
    double loss;
} bench;

static void draw_arrays(bench *b) {
    const workload *w = &b->load;
    odl_random random = odl_random_seeded(0, 0);
    const odl_graph *graph = &b->dynamics.graph;
    for (const odl_parameter_block *block = graph->blocks;
         block < graph->blocks + graph->block_count; block++)
        for (size_t i = 0; block->rank == 2 && i < odl_block_size(block); i++)
            b->parameters[block->first + i] =
                odl_random_normal(&random) / sqrt((double)block->columns);
    for (size_t i = 0; i < w->batch * w->states; i++)
        b->starts[i] = odl_random_normal(&random);
    for (size_t i = 0; i < w->batch * w->points * w->states; i++)
        b->targets[i] = odl_random_normal(&random);
}

static odl_status find_tensor(const odl_safetensors *file, const char *name, size_t size,
                              const double **values, odl_error *error) {
    const odl_tensor *tensor = odl_safetensors_tensor(file, name);
    if (!tensor || !tensor->values || odl_tensor_size(tensor) != size)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the arrays have no %s of this workload's size",
                        name);
    *values = tensor->values;
    return ODL_OK;
}

static odl_status read_block(bench *b, const odl_safetensors *file,
                             const odl_parameter_block *block, odl_error *error) {
    const double *values = NULL;
    ODL_TRY(find_tensor(file, block->name, odl_block_size(block), &values, error));
    odl_block_write(block, values, b->parameters);
    return ODL_OK;
}

/* The file has the weights in PyTorch's layout, y0 [batch][states], target [points][batch][states].
 */
static odl_status read_arrays(bench *b, odl_error *error) {
    const workload *w = &b->load;
    odl_safetensors file;
    const double *starts = NULL, *targets = NULL;
    ODL_TRY(odl_safetensors_load(b->arrays_path, &b->arena, &file, error));
    for (size_t l = 0; l < b->dynamics.graph.block_count; l++)
        ODL_TRY(read_block(b, &file, &b->dynamics.graph.blocks[l], error));
    ODL_TRY(find_tensor(&file, "y0", w->batch * w->states, &starts, error));
    ODL_TRY(find_tensor(&file, "target", w->points * w->batch * w->states, &targets, error));
    odl_copy(b->starts, starts, w->batch * w->states);
    for (size_t k = 0; k < w->batch; k++)
        for (size_t p = 0; p < w->points; p++)
            odl_copy(b->targets + (k * w->points + p) * w->states,
                     targets + (p * w->batch + k) * w->states, w->states);
    return ODL_OK;
}

static odl_status set_up(bench *b, odl_error *error) {
    const workload *w = &b->load;
    const odl_network network = {w->layers, {w->width, w->width}, .precision = ODL_F32};
    ODL_TRY(odl_architecture_dynamics(&(odl_architecture){.states = w->states, .network = network},
                                      0, 0, &b->arena, &b->dynamics, error));
    const odl_system system = {
        .slope = odl_graph_field(&b->dynamics.graph, b->dynamics.slope, ODL_F32, &b->arena)};
    b->parameters = ODL_NEW(&b->arena, double, b->dynamics.graph.parameters);
    b->starts = ODL_NEW(&b->arena, double, (w->batch * w->states));
    b->targets = ODL_NEW(&b->arena, double, (w->batch * w->points * w->states));
    double *times = ODL_NEW(&b->arena, double, w->points),
           *ones = ODL_NEW(&b->arena, double, w->states);
    if (!system.slope || !b->parameters || !b->starts || !b->targets || !times || !ones)
        return ODL_OUT_OF_MEMORY(error);
    if (b->arrays_path)
        ODL_TRY(read_arrays(b, error));
    else
        draw_arrays(b);
    odl_fill(ones, 1, w->states);
    for (size_t p = 0; p < w->points; p++)
        times[p] = (double)p * SAMPLE_INTERVAL;

    const odl_trainer_options options = {
        .driver = {.solver = b->solver,
                   .derivatives = w->trains ? ODL_GRADIENT : ODL_NO_DERIVATIVES,
                   .batch = w->batch,
                   .threads = b->threads},
        .adam = true,
        .loss = ODL_LOSS_MAE,
        .most_points = w->points,
        .measured = w->states,
        .weights = ones,
        .field_rate = 1,
        .largest_gradient = INFINITY};
    ODL_TRY(odl_trainer_init(&b->trainer, &system, options, &b->arena, error));
    for (size_t k = 0; k < w->batch; k++)
        odl_trainer_set(&b->trainer, k,
                        (odl_trajectory){
                            .start = b->starts + k * w->states, .times = times, .count = w->points},
                        b->targets + k * w->points * w->states);
    return odl_trainer_loss(&b->trainer, b->parameters, &b->loss, error);
}

static odl_status iterate(bench *b, size_t count, odl_error *error) {
    odl_trainer *trainer = &b->trainer;
    double loss = 0;
    for (size_t i = 0; i < count; i++)
        ODL_TRY(b->load.trains
                    ? odl_trainer_step(trainer, b->rate, b->parameters, &loss, error)
                    : odl_driver_solve(trainer->driver, trainer->batch, trainer->count, error));
    return ODL_OK;
}

/* The median over samples of a few milliseconds each. */
static odl_status time_iterations(bench *b, double *microseconds, odl_error *error) {
    enum { MOST_SAMPLES = 4096 };
    double samples[MOST_SAMPLES], total = 0;
    size_t count = 0, each = 1;
    while (count < 3 || (total < 1e6 * b->seconds && count < MOST_SAMPLES)) {
        const gint64 start = g_get_monotonic_time();
        ODL_TRY(iterate(b, each, error));
        const double taken = (double)(g_get_monotonic_time() - start);
        total += taken;
        if (taken < 2000)
            each *= 2;
        else
            samples[count++] = taken / (double)each;
    }
    *microseconds = odl_quantile(samples, count, 0.5);
    return ODL_OK;
}

/* Floating-point operations in the layers' multiply-adds: a gradient costs two more passes. */
static double operations(const bench *b) {
    const odl_trainer *trainer = &b->trainer;
    double weights = 0;
    for (size_t l = 0; l < b->dynamics.graph.block_count; l++)
        if (b->dynamics.graph.blocks[l].rank == 2)
            weights += (double)odl_block_size(&b->dynamics.graph.blocks[l]);
    return 2 * weights * (b->load.trains ? 3 : 1) *
           odl_solve_cost(trainer->batch, trainer->count, &b->solver);
}

static odl_status run(bench *b, odl_error *error) {
    ODL_TRY(set_up(b, error));
    const double first_loss = b->loss;
    double microseconds = NAN;
    if (b->iterations > 0) {
        const gint64 start = g_get_monotonic_time();
        ODL_TRY(iterate(b, (size_t)b->iterations, error));
        microseconds = (double)(g_get_monotonic_time() - start) / b->iterations;
    } else {
        ODL_TRY(time_iterations(b, &microseconds, error));
    }
    ODL_TRY(odl_trainer_loss(&b->trainer, b->parameters, &b->loss, error));
    printf("{\"peer\": \"odelock\", \"workload\": \"%s\", \"method\": \"%s\", "
           "\"us_per_iteration\": %.2f, "
           "\"instruction_set\": \"%s\", \"gflops\": %.2f, \"first_loss\": %.9g, \"last_loss\": "
           "%.9g}\n",
           b->load.name, b->solver.method, microseconds, odl_instruction_set(),
           operations(b) / microseconds / 1e3, first_loss, b->loss);
    return ODL_OK;
}

static void print_peak(const bench *b) {
    printf("{\"instruction_set\": \"%s\", \"threads\": %zu, \"gflops\": %.1f}\n",
           odl_instruction_set(), odl_worker_count(b->threads),
           measure_peak(b->threads, b->seconds));
}

static odl_status choose(bench *b, const char *name, const char *method, odl_error *error) {
    for (size_t i = 0; i < ODL_COUNT(WORKLOADS); i++)
        if (strcmp(name, WORKLOADS[i].name) == 0)
            b->load = WORKLOADS[i];
    if (!b->load.name)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the workloads are small, medium, wide, rollout and ensemble");
    if (b->resize < -1 || b->resize > 1000 || b->threads < 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "--resize or --threads is out of range");
    b->load.width += (size_t)b->resize;
    b->load.states += (size_t)b->resize;
    b->load.batch += b->load.batch > 1 ? (size_t)b->resize : 0;
    b->solver.method = method;
    ODL_TRY(odl_solver_resolve(&b->solver, SAMPLE_INTERVAL, error));
    b->solver.rtol = b->solver.step > 0 ? 0 : RTOL;
    b->solver.atol = b->solver.step > 0 ? 0 : ATOL;
    return ODL_OK;
}

int main(int argc, char **argv) {
    static bench b = {.seconds = 2, .rate = 1e-6};
    const GOptionEntry entries[] = {
        {"arrays", 0, 0, G_OPTION_ARG_FILENAME, &b.arrays_path,
         "Take the weights, starts and targets from a safetensors file", "FILE"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &b.seconds, "Time for this long", "S"},
        {"iterations", 0, 0, G_OPTION_ARG_INT, &b.iterations, "Run exactly this many instead", "N"},
        {"rate", 0, 0, G_OPTION_ARG_DOUBLE, &b.rate, "Adam's learning rate", "R"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &b.threads, "Default: one for each core", "N"},
        {"resize", 0, 0, G_OPTION_ARG_INT, &b.resize, "Add N to the states, width and batch", "N"},
        {"peak", 0, 0, G_OPTION_ARG_NONE, &b.peak, "Measure the machine, with no workload", NULL},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("WORKLOAD METHOD");
    g_option_context_set_summary(context, "Example: odelock-bench small rk4");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, NULL) || argc != (b.peak ? 1 : 3)) {
        g_autofree char *help = g_option_context_get_help(context, TRUE, NULL);
        (void)fputs(help, stderr);
        return 2;
    }
    if (b.peak) {
        print_peak(&b);
        return 0;
    }
    odl_error error = {0};
    if (choose(&b, argv[1], argv[2], &error) == ODL_OK && run(&b, &error) == ODL_OK)
        return 0;
    (void)fprintf(stderr, "odelock-bench: %s\n", error.message);
    return error.status == ODL_ERROR_ARGUMENT ? 2 : 1;
}
