/* ---- Runs ---- */

model_status model_start(model_run *run, double t, double t_stop, const double *x) {
    model_solver *s = &run->solver;
    memset(run, 0, sizeof *run);
    s->origin = t;
    s->next_break = INFINITY;
    to_scaled(x, s->state);
#if HAS_CONTROL
    s->stop = isfinite(t_stop) ? t_stop - t : 1e9 * time_scale;
#else
    s->step = step_between_calls;
#endif
    return isfinite(t) && t_stop >= t && odl_all_finite(x, N) ? MODEL_OK : MODEL_BAD_ARGUMENT;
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
    const segment g = {start, time, u, u_end ? u_end : u};
    if (!odl_all_finite(g.from, MODEL_INPUTS) || !odl_all_finite(g.to, MODEL_INPUTS))
        return MODEL_BAD_ARGUMENT;
    if (start < time)
        return follow(s, &g, x);
    /* No time passes, so the inputs have no effect, and the solver is left as it is. */
    model_solver spare = *s;
    return reach(&spare, time, x);
#else
    (void)u;
    (void)u_end;
    return reach(s, time, x);
#endif
}

model_status model_simulate(const double *x, size_t rows, const double *times, const double *inputs,
                            double *states) {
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
    for (size_t r = 0; status == MODEL_OK && r < rows;) {
        const size_t end = look_ahead(s, r, rows, times, inputs);
        for (; status == MODEL_OK && r < end; r++)
            status = reach(s, times[r] - s->origin, states + r * N);
        if (status == MODEL_OK && end < rows)
            status = cross_break(s);
    }
#else
    for (size_t r = 0; status == MODEL_OK && r < rows; r++)
        status = reach(s, times[r] - s->origin, states + r * N);
#endif
#if HAS_GUARD
    /* The step in effect is the mean, over time, of the size of the step in hand. */
    const double span = times[rows - 1] - s->origin;
    const double in_effect = (s->step_squares + (span - s->time) * step) / span;
    if (status == MODEL_OK && fabs(in_effect / step_in_training - 1) > 0.02)
        return MODEL_STEP_CHANGED;
#endif
    return status;
}
