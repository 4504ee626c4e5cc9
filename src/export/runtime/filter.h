/* ---- The filter ---- */

/* The covariance is of the state at the present time, which may lie inside a fixed step. The
 * solver's own state stays on its grid, and `back` takes a correction there. */

enum { M = MODEL_MEASURED, SIZE = MODEL_FILTER_SIZE };

/* The public header cannot name the records or the offsets' limit, and only leaves room. */
typedef char
    records_fit[sizeof(odl_track_record) == sizeof((model_filter *)0)->records[0] ? 1 : -1];
typedef char offsets_fit[SIZE == N + M || (int)M > (int)ODL_KALMAN_MOST_OFFSETS ? 1 : -1];

/* The records are a copy, which lives in `room`. */
static odl_adaptation adaptation_of(model_filter *filter, odl_track_record *room, double *jumps) {
    memcpy(room, filter->records, sizeof filter->records);
    return (odl_adaptation){start_root, room, filter->rates, jumps};
}

static void predict_covariance(model_filter *filter, const double *transition, double elapsed) {
    double noise[N * N], scratch[(2 * SIZE + 1) * SIZE];
    odl_track_record records[M];
    const odl_adaptation adaptation = adaptation_of(filter, records, NULL);
    odl_kalman kalman = {N, filter->state, filter->root, scratch, (size_t)filter->offsets};
#if HAS_AXES
    odl_process_root(process_noise, process_axes, transition, N, elapsed, scratch, noise);
#else
    odl_process_root(process_noise, NULL, transition, N, elapsed, scratch, noise);
#endif
    odl_kalman_predict(&kalman, transition, noise, N);
    odl_kalman_disturb(&kalman, &adaptation, elapsed);
}

model_status model_filter_start(model_filter *filter, double t, const double *u, const double *x) {
    double start[N];
    memset(filter, 0, sizeof *filter);
    odl_copy(filter->root, start_root, N * N);
    set_identity(filter->back);
    to_data(scalings, N, prior_mean, start);
    const model_status status = model_start(&filter->run, t, INFINITY, x ? x : start);
    model_solver *s = &filter->run.solver;
#if !HAS_CONTROL
    s->step = step;
#endif
#if HAS_STARTS
    if (!x) {
        double transition[N * N];
        evaluation e;
        odl_copy(e.x, s->state, N);
        set_inputs(&e, fitted, t, 0, u);
        find_starts(&e, s->state);
        for (size_t j = 0; j < N; j++) {
            double column[N];
            evaluation d;
            along_state(&d, j);
            find_starts_change(&e, &d, column);
            for (size_t i = 0; i < N; i++)
                transition[i * N + j] = column[i];
        }
        predict_covariance(filter, transition, 0);
    }
#else
    (void)u;
#endif
    odl_copy(filter->state, s->state, N);
    return odl_all_finite(s->state, N) ? status : MODEL_BAD_ARGUMENT;
}

/* Moves the solver towards `end`, and multiplies `back` by the Jacobian of that. */
static model_status carry_filter(model_filter *filter, double end, const double *u,
                                 const double *u_end) {
    model_run *run = &filter->run;
    model_solver *s = &run->solver;
#if HAS_CONTROL
    s->stop = end;
    s->proposal = 0;
    s->just_rejected = false;
#endif
#if HAS_INPUTS
    const segment g = {run->now, end, u, u_end ? u_end : u, 0, MODEL_INPUTS};
    if (!is_finite(&g))
        return MODEL_BAD_ARGUMENT;
    run->now = end;
    if (g.start == end)
        return MODEL_OK;
#if HAS_DELAYS
    model_status status = MODEL_OK;
    double from[MODEL_INPUTS], to[MODEL_INPUTS];
    send_inputs(run, &g);
    for (double start = g.start; status == MODEL_OK && start < end;) {
        const segment part = next_part(run, &g, start, from, to);
        status = carry_along(s, &part, filter->back);
        start = part.end;
    }
    return status;
#else
    return carry_along(s, &g, filter->back);
#endif
#else
    (void)u, (void)u_end;
    run->now = end;
    return carry(s, end, filter->back);
#endif
}

/* Sets the present state, and `side` to its Jacobian by the solver's. */
static model_status look_aside(model_filter *filter, double *side) {
    model_solver *s = &filter->run.solver;
    set_identity(side);
    odl_copy(filter->state, s->state, N);
#if !HAS_CONTROL
    if (s->time + slack(s) < filter->run.now) {
        find_first_slope(s);
        const model_status status = runge_kutta(s, filter->run.now, s->slopes, filter->state);
        if (status != MODEL_OK)
            return status;
        chain_step(s, filter->run.now, s->slopes, side);
    }
#endif
    return MODEL_OK;
}

/* Spoils the matrix. One that is singular gets the identity. */
static void invert(double *matrix, double *inverse) {
    size_t pivots[N];
    const odl_lu lu = {N, matrix, pivots};
    const bool is_regular = odl_lu_factor_unless(&lu, NULL);
    set_identity(inverse);
    for (size_t j = 0; is_regular && j < N; j++) {
        double column[N + 4] = {0}; /* as for the unknowns of implicit stages */
        column[j] = 1;
        odl_lu_solve(&lu, column);
        for (size_t i = 0; i < N; i++)
            inverse[i * N + j] = column[i];
    }
}

model_status model_filter_step(model_filter *filter, double t, const double *u,
                               const double *u_end) {
    const double end = t - filter->run.solver.origin, elapsed = end - filter->run.now;
    double side[N * N];
    if (!isfinite(end) || elapsed < 0)
        return MODEL_BAD_ARGUMENT;
    forget_slopes(&filter->run.solver);
    model_status status = carry_filter(filter, end, u, u_end);
    status = status == MODEL_OK ? look_aside(filter, side) : status;
    if (status != MODEL_OK)
        return status;
    multiply_into(filter->back, side);
    predict_covariance(filter, filter->back, elapsed);
    invert(side, filter->back);
    forget_slopes(&filter->run.solver);
    return MODEL_OK;
}

/* The scaled outputs of the present state, their Jacobian, and the factors of their noise. */
static void sense(const model_filter *filter, const double *u, double *outputs, double *jacobian,
                  double *factors) {
    const model_run *run = &filter->run;
    evaluation e;
#if HAS_DELAYS
    double acting[MODEL_INPUTS];
    model_acting_inputs(run, run->solver.origin + run->now, u, acting);
    u = acting;
#endif
    set_inputs(&e, fitted, run->solver.origin, run->now, u);
#if HAS_OUTPUT_MAP
    linearise_outputs(&e, filter->state, outputs, jacobian);
#else
    odl_copy(e.x, filter->state, N);
    odl_copy(outputs, filter->state, MODEL_MEASURED);
    for (size_t cell = 0; cell < MODEL_MEASURED * N; cell++)
        jacobian[cell] = cell % (N + 1) == 0;
#endif
    find_noise_factors(&e, factors);
}

model_status model_filter_update(model_filter *filter, const double *u, const double *y,
                                 double *x) {
    double measured[M], outputs[M], jacobian[M * N], deviations[M], residuals[M];
    double shift[SIZE] = {0}, jumps[N + M], scratch[(2 * SIZE + 1) * SIZE], gains[M * SIZE];
    odl_track_record records[M];
    odl_innovation innovations[M];
#if HAS_INPUTS
    if (!are_finite(u))
        return MODEL_BAD_ARGUMENT;
#endif
    sense(filter, u, outputs, jacobian, deviations);
    to_scaled(scalings + ARGUMENTS, M, y, measured);
    for (size_t i = 0; i < M; i++) {
        deviations[i] =
            odl_sensor_deviation(sensor_levels[i] * fabs(deviations[i]), (int)sensor_powers[i],
                                 scalings[ARGUMENTS + i].scale, outputs[i], measured[i]);
        const bool is_of_use = odl_all_finite(jacobian + i * N, N) &&
                               isfinite(odl_square(measured[i] - outputs[i]) + deviations[i]);
        residuals[i] = is_of_use ? measured[i] - outputs[i] - filter->state[N + i] : NAN;
    }
    odl_kalman kalman = {N, shift, filter->root, scratch, (size_t)filter->offsets};
    const odl_kalman_reading reading = {M, jacobian, residuals, deviations};
    const odl_adaptation adaptation = adaptation_of(filter, records, jumps);
    odl_kalman_adapt(&kalman, &adaptation, filter->run.now, &reading, deviations);
    memcpy(filter->records, records, sizeof records);
    filter->offsets = (int)kalman.offsets;
    odl_kalman_update(&kalman, &reading, innovations, gains);
    odl_add_scaled(filter->state, 1, shift, SIZE);
    affine(filter->run.solver.state, filter->run.solver.state, filter->back, N, N, shift);
    to_data(scalings, N, filter->state, x);
    return MODEL_OK;
}

void model_filter_correct(const model_filter *filter, double t, double *y) {
    double scaled[M];
    to_scaled(scalings + ARGUMENTS, M, y, scaled);
    for (size_t i = 0; i < M; i++) {
        odl_track_record record;
        memcpy(&record, filter->records[i], sizeof record);
        const odl_correction correction =
            odl_correction_of(&record, filter->run.now, filter->state[N + i]);
        scaled[i] += odl_correction_at(&correction, t - filter->run.solver.origin);
    }
    to_data(scalings + ARGUMENTS, M, scaled, y);
}
#if HAS_DOSES

model_status model_filter_dose(model_filter *filter, const double *u, double *x) {
    model_solver *s = &filter->run.solver;
    double due[MODEL_INPUTS] = {0};
    if (!collect_doses(u, due))
        return MODEL_OK;
    s->next_break = filter->run.now;
    model_status status = carry(s, filter->run.now, filter->back);
    status = status == MODEL_OK ? model_dose(&filter->run, u, x) : status;
    odl_copy(filter->state, s->state, N);
    return status;
}
#endif
