/* ---- Implicit stages ---- */

#if HAS_CONTROL
enum { NEWTON_ITERATIONS = 12, MOST_HALVINGS = 5 };
#else
enum { NEWTON_ITERATIONS = 60, MOST_HALVINGS = 5 };
#endif

/* The equations Y_r = bases_r + h sum_q coupling[r][q] f(Y_q), in the states Y of some stages. */
typedef struct equations {
    size_t stages;
    double h, end; /* `end` is that of the step, along which the nodes lie */
    const double *nodes, *bases;
    const double *coupling; /* its rows are MODEL_STAGES apart */
} equations;

/* Factors the equations' derivative, with the solver's latest Jacobians. */
static bool factor_equations(const model_solver *s, const equations *e, lu *m) {
    m->size = e->stages * N;
    for (size_t i = 0; i < m->size; i++) {
        for (size_t j = 0; j < m->size; j++) {
            const size_t r = i / N, q = j / N;
            const double derivative = s->jacobians[(q * N + i % N) * N + j % N];
            m->cells[i][j] = (i == j) - e->h * e->coupling[r * MODEL_STAGES + q] * derivative;
        }
    }
    return eliminate(m);
}

/* Writes minus the residual, and returns its largest magnitude, or infinity. */
static double find_residual(const equations *e, const double *points, const double *slopes,
                            double *residual) {
    double largest = 0;
    for (size_t r = 0; r < e->stages; r++) {
        combine(residual + r * N, NULL, e->h, e->coupling + r * MODEL_STAGES, slopes, e->stages);
        for (size_t i = r * N; i < (r + 1) * N; i++) {
            residual[i] += e->bases[i] - points[i];
            largest = isnan(residual[i]) ? INFINITY : fmax(largest, fabs(residual[i]));
        }
    }
    return largest;
}

typedef struct change {
    bool negligible; /* in every state */
    double relative; /* the largest change over the largest state */
} change;

static change measure(const model_solver *s, const double *points, const double *update,
                      size_t count) {
    bool negligible = true;
    double largest_update = 0, largest_state = 1;
    for (size_t i = 0; i < count; i++) {
        const double state = fmax(fabs(points[i]), fabs(s->state[i % N]));
        negligible = negligible && fabs(update[i]) <= 4 * DBL_EPSILON * state + DBL_MIN;
        largest_update = fmax(largest_update, fabs(update[i]));
        largest_state = fmax(largest_state, state);
    }
    return (change){negligible, largest_update / largest_state};
}

typedef struct iteration {
    double points[UNKNOWNS], update[UNKNOWNS]; /* Y, and its latest change */
    double residual_size, update_size;
    int halvings;
    bool refresh; /* the Jacobians, before the next update */
} iteration;

/* Takes back half of an update that overshot. Returns false if it is to stand. */
static bool backtrack(const model_solver *s, iteration *it, size_t count, double residual_size) {
    if (residual_size <= it->residual_size || it->halvings == MOST_HALVINGS ||
        measure(s, it->points, it->update, count).relative < 1e-3)
        return false;
    for (size_t i = 0; i < count; i++) {
        it->update[i] /= 2;
        it->points[i] -= it->update[i];
    }
    it->halvings++;
    it->refresh = true;
    return true;
}

/* The state a while after the solver's. Under error control it follows the polynomial through the
 * latest step's stages. */
static void guess(const model_solver *s, double after, double *point) {
    copy(point, s->state, N);
#if HAS_CONTROL
    for (size_t r = 0; s->past_step > 0 && r < MODEL_STAGES; r++) {
        const double at = (s->time - s->past_time + after) / s->past_step;
        double weight = 1;
        for (size_t q = 0; q < MODEL_STAGES; q++)
            weight *= q == r ? 1 : (at - c[q]) / (c[r] - c[q]);
        for (size_t i = 0; i < N; i++)
            point[i] += weight * (s->past_stages[r * N + i] - s->state[i]);
    }
#else
    (void)after;
#endif
}

/* Newton's method, to rounding, for the stages' slopes. Returns false if it does not converge. */
static bool solve_equations(model_solver *s, const equations *e, double *slopes) {
    const size_t count = e->stages * N;
    iteration it = {{0}, {0}, INFINITY, INFINITY, MOST_HALVINGS, true};
    double gains[MODEL_COUPLED_STAGES][UNITS], update[UNKNOWNS] = {0};
    lu m = {0};
    for (size_t r = 0; r < e->stages; r++)
        guess(s, e->nodes[r] * e->h, it.points + r * N);

    for (int left = NEWTON_ITERATIONS; left > 0; left--) {
        for (size_t r = 0; r < e->stages; r++)
            slope_at(s, e->end, e->nodes[r], it.points + r * N, slopes + r * N, gains[r]);
        const double residual_size = find_residual(e, it.points, slopes, update);
        if (backtrack(s, &it, count, residual_size))
            continue;
        for (size_t r = 0; it.refresh && r < e->stages; r++)
            differentiate(gains[r], s->jacobians + r * N * N);
        if (isinf(residual_size) || (it.refresh && !factor_equations(s, e, &m)))
            return false;
        substitute(&m, update);

        const change size = measure(s, it.points, update, count);
        const double contraction = size.relative / it.update_size;
        const bool lost_in_rounding =
            it.refresh && contraction > 0.5 && size.relative < sqrt(DBL_EPSILON) / 16;
        if (size.negligible || lost_in_rounding) {
            for (size_t r = 0; r < e->stages; r++)
                add_product(slopes + r * N, s->jacobians + r * N * N, N, N, update + r * N);
#if HAS_CONTROL
            differentiate(gains[e->stages - 1], s->jacobians); /* for the error's filter */
#endif
            return true;
        }
        for (size_t i = 0; i < count; i++)
            it.points[i] += it.update[i] = update[i];
        it.residual_size = residual_size;
        it.update_size = size.relative;
        it.halvings = 0;
        it.refresh = contraction > 0.03;
    }
    return false;
}
