/* ---- The derivatives of steps, for the filter ---- */

/* Replaces matrix [N][N] by factor times it. */
static void multiply_into(double *matrix, const double *factor) {
    double product[N * N];
    odl_multiply(product, factor, matrix, N);
    odl_copy(matrix, product, N * N);
}

static void set_identity(double *matrix) {
    for (size_t cell = 0; cell < N * N; cell++)
        matrix[cell] = cell % (N + 1) == 0;
}

#if HAS_IMPLICIT_STAGES
/* Solves (I - h a J) changes = what they are now, over the coupled stages from `first` on. */
static void couple(size_t first, double h, const double *jacobians, double *changes) {
    const size_t size = coupled[first] * N;
    double matrix[UNKNOWNS * UNKNOWNS] = {0}, column[UNKNOWNS] = {0};
    size_t pivots[UNKNOWNS] = {0};
    const odl_lu lu = {size, matrix, pivots};
    for (size_t r = 0; r < size; r++)
        for (size_t q = 0; q < size; q++)
            matrix[r * size + q] =
                (r == q) - h * a[first + r / N][first + q / N] * jacobians[r * N + q % N];
    if (!odl_lu_factor_unless(&lu, NULL))
        return;
    for (size_t j = 0; j < N; j++) {
        for (size_t r = 0; r < size; r++)
            column[r] = changes[r * N + j];
        odl_lu_solve(&lu, column);
        for (size_t r = 0; r < size; r++)
            changes[r * N + j] = column[r];
    }
}

#endif
/* Multiplies `transition` by the Jacobian of the Runge-Kutta step to `end`, which had these slopes.
 */
static void chain_step(const model_solver *s, double end, const double *slopes,
                       double *transition) {
    const double h = end - s->time;
    double changes[MODEL_STAGES * N * N], jacobians[MODEL_STAGES * N * N];
    for (size_t first = 0, count = 1; first < MODEL_STAGES; first += count) {
#if HAS_IMPLICIT_STAGES
        count = coupled[first] > 0 ? coupled[first] : 1;
#endif
        for (size_t i = first; i < first + count; i++) {
            double stage[N], slope[N], *change = changes + i * N * N;
            evaluation e;
            combine(stage, s->state, h, a[i], slopes, MODEL_STAGES);
            slope_at(s, end, c[i], stage, slope, &e);
            differentiate(&e, jacobians + i * N * N);
            odl_copy(change, transition, N * N);
            for (size_t j = 0; j < first; j++)
                odl_add_scaled(change, h * a[i][j], changes + j * N * N, N * N);
            multiply_into(change, jacobians + i * N * N);
        }
#if HAS_IMPLICIT_STAGES
        if (coupled[first] > 0)
            couple(first, h, jacobians + first * N * N, changes + first * N * N);
#endif
    }
    for (size_t i = 0; i < MODEL_STAGES; i++)
        odl_add_scaled(transition, h * b[i], changes + i * N * N, N * N);
}

#if HAS_CONTROL
/* Steps to `time`, which is the solver's next break or its stop. */
static model_status carry(model_solver *s, double time, double *transition) {
    for (long long tries = 0; s->time < time; tries++) {
        const model_status status = tries < most_steps ? find_next(s) : MODEL_TOO_MANY_STEPS;
        if (status != MODEL_OK)
            return status;
        if (s->has_next) {
            chain_step(s, s->end, s->slopes, transition);
            move_on(s);
        }
    }
    return MODEL_OK;
}
#else
/* Takes every step that ends by `time`, but one that is cut short there only if that is a break.
 * They are Runge-Kutta's, since a correction leaves a multistep method no past. */
static model_status carry(model_solver *s, double time, double *transition) {
    if (time - s->time > (double)most_steps * s->step)
        return MODEL_TOO_MANY_STEPS;
    while (s->time + slack(s) < time) {
        const bool waits =
            s->next_break > time && odl_grid_step_is_cut(next_tick(s), next_limit(s), slack(s));
        s->end = odl_grid_step_end(next_tick(s), next_limit(s), slack(s));
        if (s->end > time + (waits ? -slack(s) : slack(s)))
            break;
        find_first_slope(s);
        const model_status status = runge_kutta(s, s->end, s->slopes, s->next);
        if (status != MODEL_OK)
            return status;
        chain_step(s, s->end, s->slopes, transition);
        move_on(s);
    }
    return MODEL_OK;
}
#endif
#if HAS_INPUTS

/* Steps along `g`, from a break at its start if the inputs change there. */
static model_status carry_along(model_solver *s, const segment *g, double *transition) {
    const bool breaks = g->start > 0 && !extend(s, g);
#if HAS_CONTROL
    if (breaks)
        start_afresh(s);
    s->next_break = g->end;
#else
    if (breaks) {
        s->next_break = g->start;
        const model_status reached = carry(s, g->start, transition);
        if (reached != MODEL_OK)
            return reached;
        (void)cross_break(s); /* which has no step left to fail in */
    }
#endif
    if (breaks || g->start == 0)
        take_up(s, g);
    const model_status status = carry(s, g->end, transition);
    s->next_break = INFINITY;
    return status;
}
#endif
