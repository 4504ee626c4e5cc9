/* ---- Runs ---- */

model_status model_start(model_run *run, double t, double t_stop, const double *x) {
    model_solver *s = &run->solver;
    memset(run, 0, sizeof *run);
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
    model_outputs(t, x, u, y);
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
        model_outputs(times[r], x, u, outputs + r * MODEL_MEASURED);
    return status;
}

static model_status run_over(const double *x, size_t rows, const double *times,
                             const double *inputs, double *states, double *outputs) {
    bool valid =
        rows > 0 && odl_all_finite(times, rows) && odl_all_finite(inputs, rows * MODEL_INPUTS);
    for (size_t r = 1; r < rows; r++)
        valid = valid && times[r] >= times[r - 1];
    if (!valid)
        return MODEL_BAD_ARGUMENT;
    model_run run;
    model_solver *s = &run.solver;
    model_status status = model_start(&run, times[0], times[rows - 1], x);
#if !HAS_CONTROL
    s->step = step;
#endif
#if HAS_INPUTS
    const samples d = {rows, times[0], times, inputs};
    track tracks[TRACKS];
    begin_tracks(s, &d, tracks);
#endif
    for (size_t r = 0; status == MODEL_OK && r < rows; r++) {
#if HAS_INPUTS
        status = follow_tracks(s, &d, tracks, times[r] - s->origin);
#endif
        if (status == MODEL_OK)
            status = write_row(s, times, r, states, outputs);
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

model_status model_simulate(const double *x, size_t rows, const double *times, const double *inputs,
                            double *states) {
    return run_over(x, rows, times, inputs, states, NULL);
}

model_status model_predict(const double *x, size_t rows, const double *times, const double *inputs,
                           double *outputs) {
    return run_over(x, rows, times, inputs, NULL, outputs);
}
