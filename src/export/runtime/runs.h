/* ---- Runs ---- */

static model_status start_run(const double *p, model_run *run, double t, double t_stop,
                              const double *x) {
    model_solver *s = &run->solver;
    memset(run, 0, sizeof *run);
#if HAS_PARAMETERS
    odl_copy(s->parameters, p, MODEL_PARAMETERS);
#else
    (void)p;
#endif
    s->origin = t;
    s->next_break = INFINITY;
    to_scaled(scalings, N, x, s->state);
#if HAS_CONTROL
    s->stop = isfinite(t_stop) ? t_stop - t : 1e9 * time_scale;
#else
    s->step = step_between_calls;
#endif
    return isfinite(t) && t_stop >= t && odl_all_finite(s->state, N) ? MODEL_OK
                                                                     : MODEL_BAD_ARGUMENT;
}

model_status model_step(model_run *run, double t, const double *u, const double *u_end, double *x) {
    model_solver *s = &run->solver;
    const double start = run->now, end = t - s->origin;
    if (!isfinite(end) || end < start)
        return MODEL_BAD_ARGUMENT;
    run->now = end;
#if HAS_CONTROL
    /* A time within rounding of the stop is the stop. A later one moves it well out of the way. */
    if (end - s->stop > 8 * DBL_EPSILON * fabs(s->origin) + 1e-12 * end)
        s->stop = 1e9 * end;
    const double time = fmin(end, s->stop);
#else
    const double time = end;
#endif
#if HAS_INPUTS
    const segment g = {start, time, u, u_end ? u_end : u, 0, MODEL_INPUTS};
    if (!is_finite(&g))
        return MODEL_BAD_ARGUMENT;
    if (start < time)
#if HAS_DELAYS
        return follow_delayed(run, &g, x);
#else
        return follow(s, &g, x);
#endif
    /* No time passes, so the inputs have no effect, and the solver is left as it is. */
    model_solver spare = *s;
    return reach(&spare, time, x);
#else
    (void)u;
    (void)u_end;
    return reach(s, time, x);
#endif
}

void model_measure(const model_run *run, const double *x, const double *u, double *y) {
    const double t = run->solver.origin + run->now;
#if HAS_DELAYS
    double acting[MODEL_INPUTS];
    model_acting_inputs(run, t, u, acting);
    u = acting;
#endif
    outputs_of(parameters_of(&run->solver), t, x, u, y);
}

/* Writes row r of whichever of `states` and `outputs` is not NULL. */
static model_status write_row(model_solver *s, const double *times, size_t r, double *states,
                              double *outputs) {
    const double time = times[r] - s->origin;
    if (states)
        return reach(s, time, states + r * N);
    double x[N], u[MODEL_INPUTS + 1] = {0};
    const model_status status = reach(s, time, x);
#if HAS_INPUTS
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        u[i] = value_at(&s->inputs[i], time);
#endif
    if (status == MODEL_OK)
        outputs_of(parameters_of(s), times[r], x, u, outputs + r * MODEL_MEASURED);
    return status;
}

static bool are_samples(size_t rows, const double *times, const double *inputs) {
    bool valid = rows > 0 && odl_all_finite(times, rows);
    for (size_t r = 1; r < rows; r++)
        valid = valid && times[r] >= times[r - 1];
#if HAS_INPUTS
    for (size_t r = 0; r < rows; r++)
        valid = valid && are_finite(inputs + r * MODEL_INPUTS);
#else
    (void)inputs;
#endif
#if HAS_START_TIME
    valid = valid && times[0] >= MODEL_START_TIME;
#endif
    return valid;
}

static model_status run_over(const double *p, const double *x, size_t rows, const double *times,
                             const double *inputs, double *states, double *outputs) {
    if (!are_samples(rows, times, inputs))
        return MODEL_BAD_ARGUMENT;
#if HAS_START_TIME
    const double origin = MODEL_START_TIME;
#else
    const double origin = times[0];
#endif
#if HAS_STARTS
    double own_start[] = MODEL_DEFAULT_STATE;
    set_starts(p, origin, inputs, own_start);
    x = x ? x : own_start;
#endif
    model_run run;
    model_solver *s = &run.solver;
    model_status status = start_run(p, &run, origin, times[rows - 1], x);
#if !HAS_CONTROL
    s->step = step;
#endif
#if HAS_INPUTS
    const samples d = {rows, origin, times, inputs};
    track tracks[TRACKS];
    begin_tracks(s, &d, tracks);
#endif
    for (size_t r = 0; status == MODEL_OK && r < rows; r++) {
#if HAS_INPUTS
        status = follow_tracks(s, &d, tracks, times[r] - s->origin);
#endif
        if (status == MODEL_OK)
            status = write_row(s, times, r, states, outputs);
#if HAS_DOSES
        double due[MODEL_INPUTS];
        if (r + 1 < rows && times[r + 1] > times[r] && doses_at(&d, r, due))
            give_doses(s, due);
#endif
    }
#if HAS_GUARD
    /* The step in effect is the mean, over time, of the size of the step in hand. */
    const double span = times[rows - 1] - s->origin;
    const double in_effect = (s->step_squares + (span - s->time) * step) / span;
    if (status == MODEL_OK && fabs(in_effect / step_in_training - 1) > 0.02)
        return MODEL_STEP_CHANGED;
#endif
    return status;
}
