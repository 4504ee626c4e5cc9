/* An output's residuals depend on its own rows of C and D alone, so each output sums a small Gram
 * matrix, and these are scattered into the whole one at the end. */
#include "linear/normal.h"

#include "linear/cholesky.h"
#include "linear/jacobian.h"

/* One output's rows on their way into its Gram matrix. */
typedef struct queue {
    double
        *rows; /* [NOISE_ORDER + GRAM_BATCH][stride]: the last of the batch before, and the new */
    size_t count;  /* of new rows */
    size_t summed; /* rows of this stretch that came before them */
    double *gram;  /* [stride][stride] */
} queue;

struct odl_normal {
    odl_free_runs *runs;
    const odl_array_kernels *kernels;
    odl_jacobian *jacobian;
    odl_row_layout columns;
    size_t stride; /* of an output's rows */
    queue *queues; /* [m] */
    double *white; /* [GRAM_BATCH][stride] */

    size_t linear, size;                /* shared unknowns: the linear ones, and all */
    size_t whole_stride;                /* of rows of the shared unknowns and the target */
    size_t run_stride;                  /* of rows of a start state and those */
    double *gram, *factor, *eliminated; /* [whole_stride][whole_stride] */
    double *run_factors;                /* [runs][n][run_stride] */
    double *solution, *scratch;
    size_t *places;          /* [stride]: where an output's columns lie among the shared unknowns */
    odl_pair *sizes, *state; /* [sections] */
    odl_transition *transitions;
    double work;
};

odl_normal *odl_normal_create(odl_free_runs *runs, odl_arena *arena) {
    const odl_modal *modal = runs->modal;
    const size_t n = modal->states, m = modal->outputs, k = modal->inputs;
    const size_t stride = odl_gram_stride(n * (k + 4) + k + 2);
    const size_t whole = odl_gram_stride((n + m) * (k + 1) + odl_nonlinear_count(modal) + 1);
    const size_t wide = odl_gram_stride(n + whole);
    const odl_normal made = {.runs = runs,
                             .kernels = odl_kernels_in_use()->arrays,
                             .jacobian = odl_jacobian_create(modal, arena),
                             .queues = ODL_NEW(arena, queue, m),
                             .white = ODL_NEW(arena, double, GRAM_BATCH *stride),
                             .gram = ODL_NEW(arena, double, whole *whole),
                             .factor = ODL_NEW(arena, double, whole *whole),
                             .eliminated = ODL_NEW(arena, double, whole *whole),
                             .run_factors =
                                 ODL_NEW(arena, double, runs->timeline->run_count *n *wide),
                             .solution = ODL_NEW(arena, double, wide),
                             .scratch = ODL_NEW(arena, double, 8 * wide),
                             .places = ODL_NEW(arena, size_t, stride),
                             .sizes = ODL_NEW(arena, odl_pair, modal->section_count),
                             .state = ODL_NEW(arena, odl_pair, modal->section_count),
                             .transitions = ODL_NEW(arena, odl_transition, modal->section_count)};
    for (size_t o = 0; !arena->failed && o < m; o++)
        made.queues[o] =
            (queue){.rows = ODL_NEW(arena, double, (NOISE_ORDER + GRAM_BATCH) * stride),
                    .gram = ODL_NEW(arena, double, stride *stride)};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

/* Whitens `count` rows of one age. They follow each other in memory, so each tap is one long row of
 * a matrix product. */
static void whiten(const odl_normal *e, const odl_noise *noise, size_t age, const double *rows,
                   size_t count, double *white) {
    e->kernels->multiply_add(&(odl_matrix_product){.rows = 1,
                                                   .columns = count * e->stride,
                                                   .depth = age + 1,
                                                   .a = noise->filters[age],
                                                   .a_depth_stride = 1,
                                                   .b = rows - age * e->stride,
                                                   .b_stride = e->stride,
                                                   .c = white});
}

static void sum_queue(odl_normal *e, size_t output) {
    const odl_noise *noise = &e->runs->modal->noise[output];
    const size_t stride = e->stride;
    queue *q = &e->queues[output];
    const double *rows = q->rows + NOISE_ORDER * stride;
    if (noise->order > 0) {
        odl_fill(e->white, 0, q->count * stride);
        size_t r = 0;
        for (; r < q->count && q->summed + r < noise->order; r++)
            whiten(e, noise, q->summed + r, rows + r * stride, 1, e->white + r * stride);
        whiten(e, noise, noise->order, rows + r * stride, q->count - r, e->white + r * stride);
        memmove(q->rows, q->rows + q->count * stride, NOISE_ORDER * stride * sizeof(double));
    }
    odl_gram_add(e->kernels, q->gram, noise->order > 0 ? e->white : rows, q->count, stride);
    q->summed += q->count;
    q->count = 0;
}

static void end_stretch(odl_normal *e) {
    for (size_t o = 0; o < e->runs->modal->outputs; o++) {
        if (e->queues[o].count > 0)
            sum_queue(e, o);
        e->queues[o].summed = 0;
    }
}

static void add_rows(odl_normal *e, const double *inputs, const double *targets) {
    for (size_t o = 0; o < e->runs->modal->outputs; o++) {
        if (isnan(targets[o]))
            continue;
        queue *q = &e->queues[o];
        double *row = q->rows + (NOISE_ORDER + q->count++) * e->stride;
        odl_jacobian_row(e->jacobian, o, inputs, row);
        row[e->columns.target] = targets[o];
        if (q->count == GRAM_BATCH)
            sum_queue(e, o);
    }
}

static void add_run(odl_normal *e, size_t run, bool nonlinear) {
    const odl_free_runs *runs = e->runs;
    const odl_timeline *t = runs->timeline;
    odl_jacobian_start(e->jacobian, runs->starts + run * runs->modal->section_count);
    for (size_t p = t->starts[run]; p < t->starts[run + 1]; p++) {
        const odl_point *point = &t->points[p];
        const size_t at = p * (t->inputs + 1);
        if (odl_fold_of(point) == runs->held_out)
            end_stretch(e);
        else if (point->outputs)
            add_rows(e, t->values + at,
                     nonlinear ? runs->residuals + p * t->outputs : point->outputs);
        if (point->length > 0)
            odl_jacobian_advance(e->jacobian, point->length, t->levels + at, t->slopes + at);
    }
    end_stretch(e);
}

static void place_columns(odl_normal *e, size_t output) {
    const odl_row_layout *at = &e->columns;
    const size_t n = at->inputs, own = at->poles - at->direct;
    for (size_t c = n; c < at->poles; c++)
        e->places[c] = c - n + (c >= at->direct ? output * own : 0);
    for (size_t c = at->poles; c < at->target; c++)
        e->places[c] = e->linear + c - at->poles + (c >= at->shape ? output * n : 0);
    e->places[at->target] = e->size;
}

/* Adds to a diagonal cell a prior that the unknown is within PRIOR_WIDTH times `size` of 0. */
static void add_prior(double *diagonal, double size) {
    *diagonal += RIDGE * *diagonal + 1 / odl_square(PRIOR_WIDTH * size);
}

/* For the first `sections` sections' states times `rate`, from `diagonal` on. */
static void add_state_priors(const odl_normal *e, size_t sections, double rate, double *diagonal,
                             size_t stride) {
    for (size_t s = 0; s < sections; s++)
        for (size_t i = 0; i < e->runs->modal->sections[s].states; i++, diagonal += stride + 1)
            add_prior(diagonal, e->sizes[s][i] * rate);
}

/* Moves the start state's rows out of the outputs' Gram matrices, factors them, and notes what they
 * explain of the shared unknowns. */
static bool eliminate_start(odl_normal *e, size_t run) {
    const odl_modal *modal = e->runs->modal;
    const size_t n = modal->states, wide = e->run_stride;
    double *factor = e->run_factors + run * n * wide;
    odl_fill(factor, 0, n * wide);
    for (size_t o = 0; o < modal->outputs; o++) {
        const double weight = 1 / modal->noise[o].variance;
        double *gram = e->queues[o].gram;
        place_columns(e, o);
        for (size_t r = 0; r < n; r++)
            for (size_t c = r; c <= e->columns.target; c++)
                factor[r * wide + (c < n ? c : n + e->places[c])] +=
                    weight * gram[r * e->stride + c];
        odl_fill(gram, 0, n * e->stride);
    }
    add_state_priors(e, modal->section_count, 1, factor, wide);
    if (!odl_gram_factor(e->kernels, factor, n, wide, e->scratch))
        return false;
    for (size_t r = 0; r < n; r++)
        odl_copy(e->factor + r * e->whole_stride, factor + r * wide + n, e->whole_stride);
    odl_gram_add(e->kernels, e->eliminated, e->factor, n, e->whole_stride);
    return true;
}

static void assemble(odl_normal *e) {
    const odl_modal *modal = e->runs->modal;
    const size_t n = modal->states, whole = e->whole_stride;
    odl_fill(e->gram, 0, whole * whole);
    for (size_t o = 0; o < modal->outputs; o++) {
        const double weight = 1 / modal->noise[o].variance, *gram = e->queues[o].gram;
        place_columns(e, o);
        for (size_t r = n; r <= e->columns.target; r++)
            for (size_t c = r; c <= e->columns.target; c++)
                e->gram[e->places[r] * whole + e->places[c]] += weight * gram[r * e->stride + c];
    }
    for (size_t i = 0; i <= modal->inputs; i++)
        add_state_priors(e, i < modal->inputs ? modal->section_count : e->columns.drifting_sections,
                         e->runs->limits.decay, e->gram + i * n * (whole + 1), whole);
    for (size_t r = e->columns.direct - n; r < e->size; r++)
        add_prior(&e->gram[r * (whole + 1)], r < e->linear ? 1 : INFINITY);
    odl_add_scaled(e->gram, -1, e->eliminated, whole * whole);
}

static void count_work(odl_normal *e, bool nonlinear) {
    const odl_timeline *t = e->runs->timeline;
    const double sections = (double)e->runs->modal->section_count, stride = (double)e->stride;
    const double whole = (double)e->whole_stride, n = (double)e->columns.inputs;
    e->work +=
        (double)t->cells * (WORK_OF_CELL + stride * (WORK_OF_COLUMN + WORK_OF_PRODUCT * stride)) +
        (double)t->point_count * sections * WORK_OF_STEP * (double)(t->inputs + 3) +
        (double)t->changes * sections * WORK_OF_DISCRETISING * (nonlinear ? 3 : 2) +
        (double)t->run_count * (double)t->outputs * stride * n * WORK_OF_COLUMN +
        whole * whole * WORK_OF_PRODUCT * ((double)t->run_count * n + whole);
}

static bool accumulate(odl_normal *e, bool nonlinear) {
    const odl_modal *modal = e->runs->modal;
    const odl_timeline *timeline = e->runs->timeline;
    const size_t n = modal->states, m = modal->outputs;
    e->columns = odl_jacobian_prepare(e->jacobian, nonlinear, e->runs->limits.resolution);
    e->stride = odl_gram_stride(e->columns.target + 1);
    e->linear = e->columns.direct - n + m * (e->columns.poles - e->columns.direct);
    e->size = e->linear + (nonlinear ? odl_nonlinear_count(modal) : 0);
    e->whole_stride = odl_gram_stride(e->size + 1);
    e->run_stride = odl_gram_stride(n + e->whole_stride);
    count_work(e, nonlinear);
    for (size_t s = 0; s < modal->section_count; s++)
        e->sizes[s] = odl_modal_state_sizes(modal, s, e->runs->limits.resolution);
    for (size_t o = 0; o < m; o++) {
        odl_fill(e->queues[o].gram, 0, e->stride * e->stride);
        odl_fill(e->queues[o].rows, 0, (NOISE_ORDER + GRAM_BATCH) * e->stride);
    }
    odl_fill(e->eliminated, 0, e->whole_stride * e->whole_stride);
    for (size_t run = 0; run < timeline->run_count; run++) {
        add_run(e, run, nonlinear);
        if (!eliminate_start(e, run))
            return false;
    }
    assemble(e);
    return true;
}

/* Leaves the shared unknowns in e->solution, after n cells for a start state. */
static bool solve(odl_normal *e, const double *damping) {
    const size_t whole = e->whole_stride;
    odl_copy(e->factor, e->gram, whole * whole);
    for (size_t r = e->linear; damping && r < e->size; r++)
        e->factor[r * (whole + 1)] += damping[r - e->linear];
    if (!odl_gram_factor(e->kernels, e->factor, e->size, whole, e->scratch))
        return false;
    odl_back_substitute(e->factor, whole, e->size, e->size, e->size,
                        e->solution + e->columns.inputs);
    return true;
}

static void store_linear(odl_normal *e) {
    odl_modal *modal = e->runs->modal, drifting = *modal;
    const size_t n = modal->states, k = modal->inputs, sections = modal->section_count;
    memset(modal->b, 0, sections * (k + 1) * sizeof(odl_pair));
    drifting.section_count = e->columns.drifting_sections;
    for (size_t i = 0; i <= k; i++)
        odl_modal_unflatten(i < k ? modal : &drifting, e->solution + n + i * n, modal->b + i,
                            k + 1);
    const double *next = e->solution + e->columns.direct;
    for (size_t o = 0; o < modal->outputs; o++)
        for (size_t i = 0; i <= k; i++)
            modal->d[o * (k + 1) + i] = i == k || modal->onsets[i].direct ? *next++ : 0;
    for (size_t run = 0; run < e->runs->timeline->run_count; run++) {
        odl_back_substitute(e->run_factors + run * n * e->run_stride, e->run_stride, n, n + e->size,
                            n + e->size, e->solution);
        odl_modal_unflatten(modal, e->solution, e->runs->starts + run * sections, 1);
    }
}

static void set_residuals(odl_normal *e) {
    const odl_modal *modal = e->runs->modal;
    const odl_timeline *t = e->runs->timeline;
    const size_t sections = modal->section_count, m = t->outputs;
    odl_stepping stepping = {.modal = modal, .transitions = e->transitions};
    for (size_t run = 0; run < t->run_count; run++) {
        memcpy(e->state, e->runs->starts + run * sections, sections * sizeof(odl_pair));
        for (size_t p = t->starts[run]; p < t->starts[run + 1]; p++) {
            const double *outputs = t->points[p].outputs, *inputs = t->values + p * (t->inputs + 1);
            for (size_t o = 0; o < m; o++)
                e->runs->residuals[p * m + o] =
                    outputs ? outputs[o] - odl_modal_output(modal, o, e->state, inputs) : NAN;
            odl_timeline_advance(t, p, &stepping, e->state);
        }
    }
}

bool odl_normal_project(odl_normal *e) {
    if (!accumulate(e, false) || !solve(e, NULL))
        return false;
    store_linear(e);
    if (!odl_all_finite(e->solution, e->columns.inputs + e->size))
        return false;
    set_residuals(e);
    return true;
}

bool odl_normal_linearise(odl_normal *e) {
    return accumulate(e, true);
}

double odl_normal_step(odl_normal *e, const double *damping, double *step) {
    if (!solve(e, damping))
        return 0;
    double fall = 0;
    for (size_t i = 0, r = e->linear; r < e->size; i++, r++) {
        step[i] = e->solution[e->columns.inputs + r];
        fall +=
            odl_square(e->factor[r * e->whole_stride + e->size]) + damping[i] * odl_square(step[i]);
    }
    return fall;
}

double odl_normal_work(const odl_normal *e) {
    return e->work;
}
