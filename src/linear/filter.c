#include "linear/filter.h"

#include "base/numbers.h"

struct odl_filter {
    const odl_modal *modal;
    const odl_levels *levels;
    const odl_timeline *timeline;
    odl_kalman kalman;
    odl_pair *state, *forecast; /* [sections]: the mean, and scratch */
    odl_stepping stepping;
    double *c, *sizes; /* [m][n], [n] */

    double length;              /* of the step that the following are for */
    bool early;                 /* likewise */
    double *transition, *noise; /* [n][n], [n + k][n] */

    double *residuals, *shift;    /* [m], [n] */
    odl_innovation *innovations;  /* [m], at the last point */
    double *gains, *former_gains; /* [m][n] */
    bool steady; /* the gains no longer change, so the covariance need not be moved */
    bool reused; /* at the last point, they were those of the one before */
};

odl_pole_limits odl_filter_limits(const odl_timeline *timeline, bool may_grow) {
    odl_pole_limits limits = odl_timeline_limits(timeline, false);
    limits.growth = may_grow ? limits.decay : 0;
    return limits;
}

odl_filter *odl_filter_create(const odl_modal *modal, const odl_levels *levels,
                              const odl_timeline *timeline, odl_arena *arena) {
    const size_t n = modal->states, m = modal->outputs, sources = n + modal->inputs;
    const odl_filter made = {
        .modal = modal,
        .levels = levels,
        .timeline = timeline,
        .kalman = {.states = n,
                   .mean = ODL_NEW(arena, double, n),
                   .root = ODL_NEW(arena, double, n *n),
                   .scratch = ODL_NEW(arena, double, odl_kalman_scratch(n, sources))},
        .state = ODL_NEW(arena, odl_pair, modal->section_count),
        .forecast = ODL_NEW(arena, odl_pair, modal->section_count),
        .stepping = {.modal = modal,
                     .transitions = ODL_NEW(arena, odl_transition, modal->section_count)},
        .c = ODL_NEW(arena, double, m *n),
        .sizes = ODL_NEW(arena, double, n),
        .transition = ODL_NEW(arena, double, n *n),
        .noise = ODL_NEW(arena, double, sources *n),
        .residuals = ODL_NEW(arena, double, m),
        .shift = ODL_NEW(arena, double, n),
        .innovations = ODL_NEW(arena, odl_innovation, m),
        .gains = ODL_NEW(arena, double, m *n),
        .former_gains = ODL_NEW(arena, double, m *n)};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

static void begin_run(odl_filter *f) {
    const odl_modal *modal = f->modal;
    const size_t n = modal->states, sections = modal->section_count;
    for (size_t s = 0; s < sections; s++) {
        f->forecast[s] = odl_modal_state_sizes(modal, s, 1 / f->timeline->sample->span);
        f->state[s] = (odl_pair){0, 0};
    }
    odl_modal_flatten(modal, f->forecast, 1, f->sizes);
    for (size_t o = 0; o < modal->outputs; o++)
        odl_modal_flatten(modal, modal->c + o * sections, 1, f->c + o * n);
    odl_fill(f->kalman.root, 0, n * n);
    for (size_t i = 0; i < n; i++)
        f->kalman.root[i * (n + 1)] = START_WIDTH * f->sizes[i];
    f->length = f->stepping.length = 0;
    f->steady = false;
}

/* Sets the transition and the noise for the step after a point. Inputs that are not yet known are
 * noise of their whole spread. */
static void set_step(odl_filter *f, const odl_point *point) {
    if (point->length == f->length && point->early == f->early)
        return;
    const odl_modal *modal = f->modal;
    const size_t n = modal->states, k = modal->inputs;
    const double step = f->timeline->sample->step, averaging = sqrt(step / point->length);
    const double input_noise = (point->early ? fmax(f->levels->input, 1) : f->levels->input);
    f->stepping.length = f->length = point->length;
    f->early = point->early;
    odl_modal_discretise(modal, f->length, f->stepping.transitions);
    for (size_t s = 0, first = 0; s < modal->section_count; first += modal->sections[s++].states) {
        const odl_transition *t = &f->stepping.transitions[s];
        const size_t states = modal->sections[s].states;
        for (size_t to = 0; to < states; to++) {
            for (size_t from = 0; from < states; from++) {
                f->transition[(first + to) * n + first + from] = t->free[from][to];
                f->noise[(first + from) * n + first + to] = t->held[from][to] / step *
                                                            f->sizes[first + from] *
                                                            f->levels->state * averaging;
            }
            for (size_t i = 0; i < k; i++)
                f->noise[(n + i) * n + first + to] =
                    odl_pair_map(t->held, modal->b[s * (k + 1) + i])[to] * input_noise * averaging;
        }
    }
}

static bool gains_have_settled(const odl_filter *f) {
    const size_t n = f->modal->states;
    double change = 0, size = 0;
    for (size_t o = 0; o < f->modal->outputs; o++)
        for (size_t i = 0; i < n; i++) {
            change += fabs(f->gains[o * n + i] - f->former_gains[o * n + i]) / f->sizes[i];
            size += fabs(f->gains[o * n + i]) / f->sizes[i];
        }
    return change < STEADY_GAIN * size;
}

/* Takes in a point's outputs, and sets the innovations. */
static void update(odl_filter *f, size_t p) {
    const odl_timeline *t = f->timeline;
    const odl_point *point = &t->points[p];
    const size_t n = f->modal->states, m = t->outputs;
    bool regular = point->length == f->length && point->length > 0 && point->early == f->early;
    for (size_t o = 0; o < m; o++) {
        const double *inputs = t->values + p * (t->inputs + 1);
        f->residuals[o] = point->outputs
                              ? point->outputs[o] - odl_modal_output(f->modal, o, f->state, inputs)
                              : NAN;
        regular = regular && !isnan(f->residuals[o]);
    }
    odl_modal_flatten(f->modal, f->state, 1, f->kalman.mean);
    const odl_kalman_reading measurement = {m, f->c, f->residuals, f->levels->sensors};
    f->reused = f->steady && regular;
    if (f->reused) {
        odl_kalman_update_mean(&f->kalman, &measurement, f->innovations, f->gains);
    } else {
        odl_copy(f->former_gains, f->gains, m * n);
        odl_kalman_update(&f->kalman, &measurement, f->innovations, f->gains);
        f->steady = regular && gains_have_settled(f);
    }
    odl_modal_unflatten(f->modal, f->kalman.mean, f->state, 1);
}

static void predict(odl_filter *f, size_t p) {
    const odl_point *point = &f->timeline->points[p];
    if (point->length > 0 && !f->reused) {
        set_step(f, point);
        odl_kalman_predict(&f->kalman, f->transition, f->noise,
                           f->modal->states + f->modal->inputs);
    }
    odl_timeline_advance(f->timeline, p, &f->stepping, f->state);
}

void odl_filter_run(odl_filter *f, odl_innovation *innovations) {
    const odl_timeline *t = f->timeline;
    for (size_t run = 0; run < t->run_count; run++) {
        begin_run(f);
        for (size_t p = t->starts[run]; p < t->starts[run + 1]; p++) {
            update(f, p);
            memcpy(innovations + p * t->outputs, f->innovations, t->outputs * sizeof *innovations);
            predict(f, p);
        }
    }
}

/* Runs the mean at point `p` on by so many rows. Returns the point reached, or `end`. */
static size_t forecast(odl_filter *f, size_t p, size_t end, size_t rows) {
    memcpy(f->forecast, f->state, f->modal->section_count * sizeof(odl_pair));
    while (rows > 0 && p < end) {
        odl_timeline_advance(f->timeline, p++, &f->stepping, f->forecast);
        rows -= p < end && f->timeline->points[p].outputs;
    }
    return p;
}

void odl_filter_errors(odl_filter *f, size_t rows_ahead, double *rms) {
    const odl_timeline *t = f->timeline;
    for (size_t o = 0; o < t->outputs; o++) {
        double squares = 0, count = 0;
        for (size_t run = 0; run < t->run_count; run++) {
            const size_t end = t->starts[run + 1];
            begin_run(f);
            for (size_t p = t->starts[run]; p < end; p++) {
                update(f, p);
                const bool settled = p >= t->starts[run] + f->modal->states && t->points[p].outputs;
                const size_t q = settled ? forecast(f, p, end, rows_ahead) : end;
                if (q < end && !isnan(t->points[q].outputs[o])) {
                    const double *inputs = t->values + q * (t->inputs + 1);
                    squares += odl_square(t->points[q].outputs[o] -
                                          odl_modal_output(f->modal, o, f->forecast, inputs));
                    count++;
                }
                predict(f, p);
            }
        }
        rms[o] = count > 0 ? sqrt(squares / count + LEAST_VARIANCE) : 1;
    }
}

/* What the backward pass needs of a point. */
typedef struct filtered {
    const odl_innovation *innovations; /* [m] */
    const double *gains;               /* [m][n] */
} filtered;

/* Durbin and Koopman's recursion for r, the gradient of the later rows' log likelihood by the
 * predicted state. Fills adjoints [points][n] for the points [first, end). */
static void pull_back(odl_filter *f, const filtered *history, size_t first, size_t end,
                      double *adjoints) {
    const size_t n = f->modal->states;
    for (size_t p = end; p-- > first;) {
        const odl_point *point = &f->timeline->points[p];
        double *r = adjoints + p * n;
        if (point->length > 0) {
            set_step(f, point);
            for (size_t i = 0; i < n; i++)
                odl_add_scaled(r, r[n + i], f->transition + i * n, n);
        } else if (p + 1 < end) {
            odl_copy(r, r + n, n);
        }
        for (size_t o = f->modal->outputs; o-- > 0;) {
            const odl_innovation innovation = history[p].innovations[o];
            const double explained = odl_dot(history[p].gains + o * n, r, n);
            if (!isnan(innovation.value))
                odl_add_scaled(r, innovation.value / odl_square(innovation.spread) - explained,
                               f->c + o * n, n);
        }
    }
}

/* Replaces r [n] by the predicted mean plus P r. */
static void correct(odl_filter *f, double *r) {
    const size_t n = f->modal->states;
    for (size_t i = 0; i < n; i++)
        f->shift[i] = odl_dot(f->kalman.root + i * n + i, r + i, n - i);
    odl_modal_flatten(f->modal, f->state, 1, r);
    for (size_t i = 0; i < n; i++)
        odl_add_scaled(r + i, f->shift[i], f->kalman.root + i * n + i, n - i);
}

/* The filter runs twice, which spares keeping a covariance for each point. */
double *odl_filter_smooth(odl_filter *f, odl_arena *arena) {
    const odl_timeline *t = f->timeline;
    const size_t n = f->modal->states, m = t->outputs;
    ODL_SCOPED_ARENA(scratch);
    double *states = ODL_NEW(arena, double, t->point_count *n);
    filtered *history = ODL_NEW(&scratch, filtered, t->point_count);
    odl_innovation *innovations = ODL_NEW(&scratch, odl_innovation, t->point_count * m);
    for (size_t run = 0; states && !scratch.failed && run < t->run_count; run++) {
        const size_t first = t->starts[run], end = t->starts[run + 1];
        begin_run(f);
        for (size_t p = first; p < end; p++) {
            update(f, p);
            history[p].innovations =
                memcpy(innovations + p * m, f->innovations, m * sizeof *innovations);
            history[p].gains = f->reused
                                   ? history[p - 1].gains
                                   : odl_arena_copy(&scratch, f->gains, m * n, sizeof(double));
            predict(f, p);
        }
        if (scratch.failed)
            break;
        pull_back(f, history, first, end, states);
        begin_run(f);
        for (size_t p = first; p < end; p++) {
            correct(f, states + p * n);
            update(f, p);
            predict(f, p);
        }
    }
    arena->failed |= scratch.failed;
    return arena->failed ? NULL : states;
}
