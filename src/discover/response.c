#include "discover/response.h"

#include "base/error.h"
#include "base/lu.h"
#include "discover/tuning.h"

typedef struct filter {
    const odl_task *task;
    const odl_remainder *remainder;
    const odl_linearised *linearised;
    odl_response *response;
    size_t n, m;
    size_t memory;      /* rows */
    double *noise;      /* [n]: the variance that each state gains in a unit of time */
    double diffuse;     /* that of an unknown start */
    double *covariance; /* [n][n] */

    odl_lu stages;
    double *gains;      /* [n][2 n]: from a forcing at the Gauss points to the interval's end */
    double *step;       /* [n][linearised width]: one point's share of that interval's Jacobian */
    double *transition; /* [n][n] */
    double *product;    /* [n][width] */
    double *innovation; /* [width] */
    double *vector;     /* [n] */
} filter;

/* to [n][columns] = transition from, with rows `stride` apart. `to` may be `from`. */
static void transit(const filter *f, double *rows, size_t columns) {
    odl_fill(f->product, 0, f->n * columns);
    for (size_t r = 0; r < f->n; r++)
        for (size_t k = 0; k < f->n; k++)
            if (f->transition[r * f->n + k] != 0)
                odl_add_scaled(f->product + r * columns, f->transition[r * f->n + k],
                               rows + k * columns, columns);
    odl_copy(rows, f->product, f->n * columns);
}

static void transit_covariance(const filter *f) {
    transit(f, f->covariance, f->n);
    for (size_t r = 0; r < f->n; r++)
        for (size_t c = 0; c < r; c++)
            odl_swap(&f->covariance[r * f->n + c], &f->covariance[c * f->n + r]);
    transit(f, f->covariance, f->n);
}

/* Adds a Jacobian's row, but for its states, to a row of a bin's map. */
static void add_forcing(const filter *f, const double *row, size_t point, double factor,
                        double *to) {
    const size_t parameters = f->linearised->parameters;
    const odl_response *response = f->response;
    odl_add_scaled(to + f->n, factor, row + f->n, parameters);
    for (size_t slot = 0; slot < f->task->skeleton.slot_count; slot++)
        to[response->constant + 1 + slot * response->most_points + point] +=
            factor * row[f->n + parameters + slot];
}

/* The point of the row itself, within its bin. Where there is none, no slot bears on it. */
static size_t own_point(const filter *f, const odl_bin *bin, size_t row) {
    return (row + 1) * f->linearised->per_row - 1 - bin->first_point;
}

/* A start from before the first row is taken as unknown. */
static void open_series(const filter *f, size_t series, const odl_bin *bin) {
    const odl_scaled_series *own = &odl_task_grid(f->task)->scaled.series[series];
    const size_t n = f->n, width = f->linearised->width;
    const double *start = f->linearised->starts + series * n * width;
    odl_fill(bin->map, 0, n * f->response->width);
    for (size_t r = 0; r < n; r++) {
        if (own->opening == 0)
            add_forcing(f, start + r * width, own_point(f, bin, own->source->first_row), 1,
                        bin->map + r * f->response->width);
        for (size_t c = 0; c < n; c++)
            f->covariance[r * n + c] =
                f->diffuse *
                (own->opening == 0 ? odl_dot(start + r * width, start + c * width, n) : r == c);
    }
}

/* One cell at a time, since their noises are independent. */
static void observe(const filter *f, const odl_bin *bin, size_t row, size_t output) {
    const size_t n = f->n, width = f->response->width, cell = row * f->m + output;
    const double *c = f->linearised->outputs + cell * f->linearised->width;
    odl_fill(f->innovation, 0, width);
    f->innovation[f->response->constant] = -f->remainder->misses[cell];
    add_forcing(f, c, own_point(f, bin, row), 1, f->innovation);
    for (size_t k = 0; k < n; k++) {
        if (c[k] != 0)
            odl_add_scaled(f->innovation, c[k], bin->map + k * width, width);
        f->vector[k] = odl_dot(f->covariance + k * n, c, n);
    }
    const double variance = fabs(odl_dot(c, f->vector, n)) +
                            1 / (f->remainder->precisions[cell] * f->response->precisions[output]);
    for (size_t k = 0; k < n; k++) {
        if (f->vector[k] == 0)
            continue;
        odl_add_scaled(bin->map + k * width, -f->vector[k] / variance, f->innovation, width);
        odl_add_scaled(f->covariance + k * n, -f->vector[k] / variance, f->vector, n);
    }
    odl_add_scaled(bin->map + (n + output) * width, 1 / sqrt(variance), f->innovation, width);
    bin->cells[output]++;
}

/* Of the two-stage Gauss method, whose stages k solve (I - h a J) k = J s + forcing. */
static void find_gains(const filter *f, const double *slopes, double h) {
    const size_t n = f->n, size = ODL_GAUSS_POINTS * n;
    for (size_t r = 0; r < size; r++) {
        for (size_t c = 0; c < size; c++) {
            const double a = 0.25 + ((double)(r >= n) - (double)(c >= n)) * ODL_GAUSS_OFFSET;
            f->stages.matrix[r * size + c] =
                (r == c) - h * a * slopes[r * f->linearised->width + c % n];
        }
    }
    const bool is_regular = odl_lu_factor(&f->stages);
    for (size_t r = 0; r < n; r++) {
        double *gain = f->gains + r * size;
        odl_fill(gain, 0, size);
        gain[r] = gain[n + r] = h / 2;
        if (is_regular)
            odl_lu_solve_transposed(&f->stages, gain);
    }
}

/* Over the interval after a row. */
static void advance(const filter *f, const odl_bin *bin, size_t row, double h, bool forgets) {
    const size_t n = f->n, across = f->linearised->width, width = f->response->width;
    const double *slopes = f->linearised->slopes + row * ODL_GAUSS_POINTS * n * across;
    find_gains(f, slopes, h);
    odl_fill(f->step, 0, ODL_GAUSS_POINTS * n * across);
    for (size_t r = 0; r < n; r++) {
        for (size_t k = 0; k < ODL_GAUSS_POINTS * n; k++)
            if (f->gains[r * ODL_GAUSS_POINTS * n + k] != 0)
                odl_add_scaled(f->step + (k / n * n + r) * across,
                               f->gains[r * ODL_GAUSS_POINTS * n + k], slopes + k * across, across);
        for (size_t c = 0; c < n; c++)
            f->transition[r * n + c] =
                (r == c) + f->step[r * across + c] + f->step[(n + r) * across + c];
    }
    transit(f, bin->map, width);
    transit_covariance(f);
    for (size_t r = 0; r < n; r++) {
        for (size_t q = 0; q < ODL_GAUSS_POINTS; q++)
            add_forcing(f, f->step + (q * n + r) * across,
                        row * f->linearised->per_row + q - bin->first_point, 1,
                        bin->map + r * width);
        bin->map[r * width + f->response->constant] -= f->remainder->jumps[(row + 1) * n + r];
        f->covariance[r * n + r] += h * f->noise[r] + (forgets ? f->diffuse : 0);
    }
}

/* Whether a row is measured, and none of those over the memory after it. */
static bool opens_gap(const filter *f, const odl_series *series, size_t row) {
    const double *precisions = f->remainder->precisions + (series->first_row + row) * f->m;
    size_t cell = f->m;
    const size_t end = (f->memory + 1) * f->m;
    if (row + f->memory >= series->rows || odl_dot(precisions, precisions, f->m) == 0)
        return false;
    while (cell < end && precisions[cell] == 0)
        cell++;
    return cell == end;
}

static void fill_bin(const filter *f, size_t series, size_t first, size_t end, odl_bin *bin) {
    const odl_series *own = &f->task->rows.grid->series[series];
    const size_t width = f->response->width;
    bin->first_point = (own->first_row + first) * f->linearised->per_row;
    bin->points = (end - first) * f->linearised->per_row;
    for (size_t r = 0; r < f->n; r++)
        bin->map[r * width + r] = 1;
    if (first == 0)
        open_series(f, series, bin);
    for (size_t r = first, row = own->first_row + first; r < end; r++, row++) {
        for (size_t output = 0; output < f->m; output++)
            if (f->remainder->precisions[row * f->m + output] > 0)
                observe(f, bin, row, output);
        if (r + 1 < own->rows)
            advance(f, bin, row, own->times[r + 1] - own->times[r], opens_gap(f, own, r));
    }
    for (size_t cell = 0; cell < f->m * width; cell++)
        bin->map[f->n * width + cell] /= sqrt(fmax(bin->cells[cell / width], 1));
}

/* A random walk whose steps have the variance v / memory^2, under noise of the variance v, is
 * forgotten over about `memory` rows. A hidden state takes the noise of the best column. */
static void weigh(filter *f, double memory) {
    const odl_training *grid = odl_task_grid(f->task);
    const double rows = (double)grid->scaled.rows;
    double *means = f->innovation, least = INFINITY, most = 0;
    for (size_t i = 0; i < f->m; i++) {
        means[i] = DBL_MIN;
        for (size_t row = 0; row < grid->scaled.rows; row++)
            means[i] += f->remainder->precisions[row * f->m + i] / rows;
        least = fmin(least, means[i]);
    }
    for (size_t i = 0; i < f->m; i++) {
        f->response->precisions[i] = fmin(1, ODL_PRECISION_RANGE * least / means[i]);
        most = fmax(most, means[i] *= f->response->precisions[i]);
    }
    f->diffuse = ODL_DIFFUSE_START / least;
    for (size_t k = 0; k < f->n; k++) {
        const size_t column = f->task->frame.problem.columns_of_states[k];
        const double precision =
            column == ODL_NONE ? most
                               : means[column] * odl_square(f->task->sizes[k] /
                                                            grid->blank->records[column].scale);
        f->noise[k] = 1 / (precision * memory * memory * odl_training_span(grid, 1));
    }
}

/* Short beside the time in which the outputs move, if the regression can afford that. */
static size_t rows_in_bin(const odl_training *grid) {
    const size_t fewest =
        odl_divide_up(grid->scaled.rows * grid->scaled.measured, ODL_MOST_BINNED_CELLS);
    return odl_max(odl_min(grid->scaled.rows / ODL_BINS, (size_t)grid->rows_per_change), fewest);
}

odl_status odl_response_create(const odl_task *task, const odl_reference *reference,
                               const odl_linearised *linearised, double memory, odl_arena *arena,
                               odl_response *response, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const odl_data *grid = task->rows.grid;
    const size_t n = task->states, m = task->outputs, size = ODL_GAUSS_POINTS * n;
    const size_t length = rows_in_bin(odl_task_grid(task));
    const size_t most = grid->info.rows / length + grid->info.series_count;
    *response = (odl_response){.bins = ODL_NEW(arena, odl_bin, most),
                               .constant = n + linearised->parameters,
                               .most_points = length * linearised->per_row,
                               .precisions = ODL_NEW(arena, double, m)};
    const size_t width = response->width =
        response->constant + 1 + task->skeleton.slot_count * response->most_points;
    double *maps = ODL_NEW(arena, double, (most * (n + m) * width));
    double *cells = ODL_NEW(arena, double, (most * m));
    filter f = {
        task,
        &reference->remainder,
        linearised,
        response,
        n,
        m,
        (size_t)memory,
        .noise = ODL_NEW(&scratch, double, n),
        .covariance = ODL_NEW(&scratch, double, (n * n)),
        .stages = {size, ODL_NEW(&scratch, double, (size * size)), ODL_NEW(&scratch, size_t, size)},
        .gains = ODL_NEW(&scratch, double, (n * size)),
        .step = ODL_NEW(&scratch, double, (size * linearised->width)),
        .transition = ODL_NEW(&scratch, double, (n * n)),
        .product = ODL_NEW(&scratch, double, (n * width)),
        .innovation = ODL_NEW(&scratch, double, width + m),
        .vector = ODL_NEW(&scratch, double, n)};
    if (arena->failed || scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    weigh(&f, memory);
    for (size_t s = 0; s < grid->info.series_count; s++) {
        for (size_t first = 0; first < grid->series[s].rows; first += length) {
            odl_bin *bin = &response->bins[response->count];
            bin->map = maps + response->count * (n + m) * width;
            bin->cells = cells + response->count++ * m;
            fill_bin(&f, s, first, odl_min(first + length, grid->series[s].rows), bin);
        }
    }
    return ODL_OK;
}
