/* The slopes come from the disturbance smoother (Koopman and Shephard 1992; Durbin and Koopman,
 * Time Series Analysis by State Space Methods, sections 6.4 and 7.3). For a variance s,
 *
 *     expected - observed  =  sum s (N - r^2)
 *
 * with the smoother's r and its variance N. */
#include "estimate/smoother.h"

#include "estimate/from_outputs.h"
#include "portable/noise.h"

/* Along the principal axes, the prior's covariance is diagonal. */
static void orient(odl_smoother *s, const double *covariance, odl_arena *arena) {
    const size_t n = s->n;
    double *rotated = s->axes ? ODL_NEW(arena, double, (n * n)) : NULL;
    if (rotated)
        odl_rotate(s->axes, covariance, n, s->product, rotated);
    for (size_t i = 0; i < n; i++)
        s->spreads[i] = (rotated ? rotated : covariance)[i * (n + 1)] + ODL_PRIOR_RIDGE;
    for (size_t r = 0; rotated && r < n; r++)
        for (size_t c = 0; c < n; c++)
            rotated[r * n + c] = r == c ? sqrt(s->spreads[r]) : 0;
    s->start_root = rotated ? rotated : s->start_root;
}

odl_smoother odl_smoother_create(const odl_model *model, size_t rows, const double *axes,
                                 odl_arena *arena) {
    const size_t n = model->graph.states, m = model->columns.state_count;
    odl_smoother s = {.n = n,
                      .m = m,
                      .axes = axes,
                      .start_root = odl_start_root(model, false, arena),
                      .spreads = ODL_NEW(arena, double, n),
                      .outputs = ODL_NEW(arena, size_t, rows),
                      .elapsed = ODL_NEW(arena, double, rows),
                      .transitions = ODL_NEW(arena, double, (rows * n * n)),
                      .jacobians = ODL_NEW(arena, double, (rows * m * n)),
                      .residuals = ODL_NEW(arena, double, (rows * m)),
                      .sizes = ODL_NEW(arena, double, (rows * m)),
                      .shifts = ODL_NEW(arena, double, (rows * n)),
                      .gains = ODL_NEW(arena, double, (rows * m * n)),
                      .added = ODL_NEW(arena, double, (rows * n)),
                      .innovations = ODL_NEW(arena, odl_innovation, (rows * m)),
                      .slopes = ODL_NEW(arena, odl_level_slope, m + n),
                      .tracker = odl_tracker_create(n, 0, 0, arena),
                      .r = ODL_NEW(arena, double, n),
                      .spare = ODL_NEW(arena, double, n),
                      .N = ODL_NEW(arena, double, (n * n)),
                      .product = ODL_NEW(arena, double, (n * n))};
    if (!arena->failed)
        orient(&s, model->prior_covariance, arena);
    return s;
}

/* Copies rows [count][n] onto the axes. */
static void keep_along_axes(const odl_smoother *s, double *to, const double *from, size_t count) {
    for (size_t cell = 0; cell < count * s->n; cell++)
        to[cell] = s->axes ? odl_dot(from + cell / s->n * s->n, s->axes + cell % s->n * s->n, s->n)
                           : from[cell];
}

void odl_smoother_keep(odl_smoother *s, const odl_waypoint *point, const double *measured,
                       const double *shift) {
    const size_t n = s->n, m = s->m, row = s->rows++;
    s->outputs[row] = point->output;
    s->elapsed[row] = point->elapsed;
    if (s->axes)
        odl_rotate(s->axes, point->transition, n, s->product, s->transitions + row * n * n);
    else
        odl_copy(s->transitions + row * n * n, point->transition, n * n);
    keep_along_axes(s, s->jacobians + row * m * n, point->sensing->by_state, m);
    if (shift)
        keep_along_axes(s, s->shifts + row * n, shift, 1);
    for (size_t i = 0; i < m; i++) {
        s->residuals[row * m + i] = measured[i] - point->sensing->values[i];
        s->sizes[row * m + i] = odl_sensed_deviation(point->sensing, i, 1, measured[i]);
    }
}

void odl_filter_forward(odl_smoother *s, const double *variances) {
    const size_t n = s->n, m = s->m;
    s->departures = s->deviance = 0;
    for (size_t row = 0; row < s->rows; row++) {
        const odl_waypoint point = {.elapsed = s->elapsed[row],
                                    .transition = s->transitions + row * n * n};
        const odl_sensing sensing = {.by_state = s->jacobians + row * m * n};
        if (s->outputs[row] == 0)
            odl_tracker_begin(&s->tracker, s->start_root);
        odl_tracker_advance(&s->tracker, &point, variances + m);
        for (size_t i = 0; i < n; i++)
            s->added[row * n + i] = odl_square(s->tracker.process_root[i * n + i]);
        for (size_t i = 0, cell = row * m; i < m; i++, cell++) {
            if (isnan(s->residuals[cell]))
                continue;
            s->innovations[cell] = odl_tracker_absorb(&s->tracker, &sensing, i, s->residuals[cell],
                                                      s->sizes[cell] * sqrt(variances[i]));
            odl_copy(s->gains + cell * n, s->tracker.gain, n);
            s->deviance += odl_deviance_of(s->innovations[cell]);
        }
        odl_add_scaled(s->tracker.filter.mean, -1, s->shifts + row * n, n);
        for (size_t i = 0; i < n; i++)
            s->departures += odl_square(s->tracker.filter.mean[i]) / s->spreads[i];
    }
}

/* With the gain k and the Jacobian c:  u = v / s^2 - k'r,  D = 1 / s^2 + k'N k,  r += c u,
 * N -= c w' + w c'  for  w = N k - D c / 2.  Most outputs read one state. */
static void smooth_cell(const odl_smoother *s, const double *variances, size_t cell) {
    const size_t n = s->n, i = cell % s->m;
    const double *k = s->gains + cell * n, *c = s->jacobians + cell * n;
    const double precision = 1 / odl_square(s->innovations[cell].spread);
    for (size_t a = 0; a < n; a++)
        s->spare[a] = odl_dot(s->N + a * n, k, n);
    const double u = s->innovations[cell].value * precision - odl_dot(k, s->r, n);
    const double D = precision + odl_dot(k, s->spare, n);
    const double variance = variances[i] * odl_square(s->sizes[cell]);
    s->slopes[i].observed += variance * u * u;
    s->slopes[i].expected += variance * D;
    odl_add_scaled(s->r, u, c, n);
    odl_add_scaled(s->spare, -D / 2, c, n);
    for (size_t a = 0; a < n; a++) {
        if (c[a] == 0)
            continue;
        odl_add_scaled(s->N + a * n, -c[a], s->spare, n);
        for (size_t b = 0; b < n; b++)
            s->N[b * n + a] -= c[a] * s->spare[b];
    }
}

/* r <- F'r,  N <- F'N F */
static void smooth_transition(const odl_smoother *s, size_t row) {
    const size_t n = s->n;
    const double *F = s->transitions + row * n * n;
    for (size_t i = 0; i < n; i++) {
        s->slopes[s->m + i].observed += s->added[row * n + i] * odl_square(s->r[i]);
        s->slopes[s->m + i].expected += s->added[row * n + i] * s->N[i * n + i];
    }
    odl_multiply(s->product, s->N, F, n);
    odl_copy(s->spare, s->r, n);
    odl_fill(s->r, 0, n);
    odl_fill(s->N, 0, n * n);
    for (size_t k = 0; s->outputs[row] > 0 && k < n; k++) {
        odl_add_scaled(s->r, s->spare[k], F + k * n, n);
        for (size_t a = 0; a < n; a++)
            odl_add_scaled(s->N + a * n, F[k * n + a], s->product + k * n, n);
    }
}

void odl_smooth_backward(const odl_smoother *s, const double *variances) {
    for (size_t k = 0; k < s->m + s->n; k++)
        s->slopes[k].expected = s->slopes[k].observed = 0;
    for (size_t row = s->rows; row-- > 0;) {
        for (size_t cell = (row + 1) * s->m; cell-- > row * s->m;)
            if (!isnan(s->residuals[cell]))
                smooth_cell(s, variances, cell);
        smooth_transition(s, row);
    }
}
