/* ---- Fixed steps ---- */

static double slack(const model_solver *s) {
    return odl_grid_slack(s->origin, s->time, s->step);
}

static double next_tick(const model_solver *s) {
    return odl_grid_next_tick(s->anchor, s->ticks, s->step);
}

#if HAS_ADAMS
/* Runge-Kutta takes the first steps after a break, and a step that a break cuts short. */
static model_status adams(model_solver *s) {
    const size_t known = (size_t)s->even_steps + 1;
    const double h = s->end - s->time;
    odl_copy(s->past, s->slopes, N);
    if (known < FEWEST_KNOWN || odl_grid_step_is_cut(next_tick(s), next_limit(s), slack(s)))
        return runge_kutta(s, s->end, s->slopes, s->next);
    combine(s->next, s->state, h, past_weights[known - FEWEST_KNOWN], s->past, known);
#if HAS_NEWTON
    const double one = 1, weight = h * new_weights[known - FEWEST_KNOWN];
    const block e = {1, weight, s->end, &one, s->next, &one};
    double slope[N];
    if (!solve_block(s, &e, slope))
        return MODEL_NO_CONVERGENCE;
    combine(s->next, s->next, weight, &one, slope, 1);
#endif
    return odl_all_finite(s->next, N) ? MODEL_OK : MODEL_BLOW_UP;
}

#endif
/* Finds the step to the next grid point, or to a break before it. */
static model_status find_next(model_solver *s) {
    find_first_slope(s);
    s->end = odl_grid_step_end(next_tick(s), next_limit(s), slack(s));
    s->has_next = true;
#if HAS_ADAMS
    return adams(s);
#else
    return runge_kutta(s, s->end, s->slopes, s->next);
#endif
}
