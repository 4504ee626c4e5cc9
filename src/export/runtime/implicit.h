/* ---- Implicit stages ---- */

/* Room for the unknowns. With fewer than odl_dot() takes at once, GCC warns of loops that never
 * run. */
enum { UNKNOWNS = MODEL_COUPLED_STAGES * N + 4 };

/* Stages that are found together: Y_r = bases_r + h sum_q coupling[r][q] f(Y_q). */
typedef struct block {
    size_t stages;
    double h, end; /* `end` is that of the step, along which the nodes lie */
    const double *nodes, *bases;
    const double *coupling; /* its rows are MODEL_STAGES apart */
} block;

/* The memory of Newton's method. It points into itself and into the solver. */
typedef struct newton {
    odl_stage_equations equations;
    odl_iteration iteration;
    const double *bases[MODEL_COUPLED_STAGES];
    double points[UNKNOWNS], correction[UNKNOWNS], update[UNKNOWNS], matrix[UNKNOWNS * UNKNOWNS];
    size_t pivots[UNKNOWNS];
} newton;

/* The states are scaled to a size of 1, and are found to rounding. */
static void set_up(newton *work, model_solver *s, const block *stages, const double *slopes) {
    memset(work, 0, sizeof *work);
    for (size_t r = 0; r < stages->stages; r++)
        work->bases[r] = stages->bases + r * N;
    odl_stage_equations *e = &work->equations;
    e->stages = stages->stages;
    e->states = e->stage_stride = N;
    e->lanes = 1;
    e->step = stages->h;
    e->coupling = stages->coupling;
    e->coupling_stride = MODEL_STAGES;
    e->start = s->state;
    e->bases = work->bases;
    e->points = work->points;
    e->slopes = slopes;
    e->rounding = DBL_EPSILON;
    e->typical_size = 1;
    odl_iteration *it = &work->iteration;
    it->jacobians = s->jacobians;
    it->lu.matrix = work->matrix;
    it->lu.pivots = work->pivots;
    it->correction = work->correction;
    it->update = work->update;
    odl_iteration_begin(it);
}

#if HAS_CONTROL
enum { MOST_ITERATIONS = ODL_ADAPTIVE_ITERATIONS };

/* Keeps the stages of an accepted step, whose squared error was `square`. */
static void remember_step(model_solver *s, double square) {
    s->past_time = s->time;
    s->past_step = s->end - s->time;
    s->past_square = square;
    for (size_t i = 0; i < MODEL_STAGES; i++)
        combine(s->past_stages + i * N, s->state, s->past_step, a[i], s->slopes, MODEL_STAGES);
}

/* Moves `point` from the solver's state to a while after it, along the latest step's polynomial. */
static void extrapolate(const model_solver *s, double after, double *point) {
    for (size_t r = 0; s->past_step > 0 && r < MODEL_STAGES; r++) {
        const double at = (s->time - s->past_time + after) / s->past_step;
        const double weight = odl_lagrange_weight(c, MODEL_STAGES, r, at);
        for (size_t i = 0; i < N; i++)
            point[i] += weight * (s->past_stages[r * N + i] - s->state[i]);
    }
}

/* Multiplies an error estimate by (I - error_filter h J)^-1, with J from the last stage. That keeps
 * it bounded on stiff components. */
static void filter_error(model_solver *s, double *error) {
    const block single = {1, s->end - s->time, s->end, NULL, s->state, &error_filter};
    newton work;
    set_up(&work, s, &single, NULL);
    if (!odl_iteration_factor(&work.equations, &work.iteration, false))
        return;
    odl_copy(work.correction, error, N);
    odl_lu_solve(&work.iteration.lu, work.correction);
    odl_copy(error, work.correction, N);
}
#else
enum { MOST_ITERATIONS = ODL_FIXED_STEP_ITERATIONS };
#endif

/* Finds the stages' slopes. Returns false if Newton's method does not converge. */
static bool solve_block(model_solver *s, const block *stages, double *slopes) {
    newton work;
    set_up(&work, s, stages, slopes);
    for (size_t r = 0; r < stages->stages; r++) {
        odl_copy(work.points + r * N, s->state, N);
#if HAS_CONTROL
        extrapolate(s, stages->nodes[r] * stages->h, work.points + r * N);
#endif
    }
    evaluation evaluations[MODEL_COUPLED_STAGES];
    odl_convergence outcome = ODL_ITERATING;
    for (int left = MOST_ITERATIONS; outcome == ODL_ITERATING && left > 0; left--) {
        for (size_t r = 0; r < stages->stages; r++)
            slope_at(s, stages->end, stages->nodes[r], work.points + r * N, slopes + r * N,
                     &evaluations[r]);
        if (odl_iteration_backtrack(&work.equations, &work.iteration))
            continue;
        for (size_t r = 0; work.iteration.refresh && r < stages->stages; r++)
            differentiate(&evaluations[r], s->jacobians + r * N * N);
        outcome = odl_iteration_update(&work.equations, &work.iteration);
    }
    if (outcome != ODL_CONVERGED)
        return false;
    for (size_t r = 0; r < stages->stages; r++)
        for (size_t i = 0; i < N; i++)
            slopes[r * N + i] = odl_iteration_slope(&work.equations, &work.iteration, r, i);
#if HAS_CONTROL
    differentiate(&evaluations[stages->stages - 1], s->jacobians); /* for filter_error() */
#endif
    return true;
}
