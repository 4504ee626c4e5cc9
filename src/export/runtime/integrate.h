/* ---- From step to step ---- */

/* Moves to the end of the step that has been found. */
static void move_on(model_solver *s) {
#if HAS_GUARD
    s->step_squares += (s->end - s->time) * (s->end - s->time);
#endif
#if HAS_SWITCHES
    const bool is_at_switch = s->end >= next_switch(s);
#endif
    s->time = s->end;
    odl_copy(s->state, s->next, N);
    s->has_next = false;
    s->knows_slope = FIRST_SAME_AS_LAST;
    for (size_t i = 0; FIRST_SAME_AS_LAST && i < N; i++)
        s->slopes[i] = s->slopes[(MODEL_STAGES - 1) * N + i];
#if !HAS_CONTROL
    s->ticks++;
#endif
#if HAS_ADAMS
    for (size_t k = MODEL_PAST_SLOPES - 1; k > 0; k--)
        odl_copy(s->past + k * N, s->past + (k - 1) * N, N);
    s->even_steps += s->even_steps + 1 < MODEL_PAST_SLOPES;
#endif
#if HAS_SWITCHES
    if (is_at_switch)
        start_afresh(s);
#endif
}

/* Takes every step that ends by `time`, and writes the state at that time unless x is NULL. */
static model_status reach(model_solver *s, double time, double *x) {
    model_status status = MODEL_OK;
#if HAS_CONTROL
    for (long long tries = 0; s->time < time;) {
        if (!s->has_next)
            status = ++tries > most_steps ? MODEL_TOO_MANY_STEPS : find_next(s);
        if (status != MODEL_OK || (s->has_next && time < s->end))
            break;
        if (s->has_next)
            move_on(s);
    }
    const bool inside = s->time < time;
#else
    if (time - s->time > (double)most_steps * s->step)
        return MODEL_TOO_MANY_STEPS;
    while (s->time + slack(s) < time) {
        if (!s->has_next)
            status = find_next(s);
        if (status != MODEL_OK || time < s->end - slack(s))
            break;
        move_on(s);
    }
    const bool inside = s->time + slack(s) < time;
#endif
    double z[N];
    odl_copy(z, s->state, N);
    if (status == MODEL_OK && inside)
        status = look_inside(s, time, z);
    if (status == MODEL_OK && x)
        to_data(scalings, N, z, x);
    return status;
}
