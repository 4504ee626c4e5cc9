/* ---- Doses ---- */

/* Adds the doses among u to `due`, and tells whether there are any. */
static bool collect_doses(const double *u, double *due) {
    bool any = false;
    for (size_t i = 0; i < MODEL_INPUTS; i++) {
        const bool is_given = is_dose[i] && u[i] != 0 && !isnan(u[i]);
        due[i] += is_given ? u[i] : 0;
        any = any || is_given;
    }
    return any;
}

/* The solver must be at a break. */
static void give_doses(model_solver *s, const double *due) {
    evaluation e;
    odl_copy(e.x, s->state, N);
    set_inputs(&e, parameters_of(s), s->origin, s->time, due);
    find_jump(&e, s->state);
    forget_slopes(s);
}

model_status model_dose(model_run *run, const double *u, double *x) {
    model_solver *s = &run->solver;
    double due[MODEL_INPUTS] = {0};
    if (!collect_doses(u, due))
        return MODEL_OK;
    if (!odl_all_finite(due, MODEL_INPUTS))
        return MODEL_BAD_ARGUMENT;
#if HAS_CONTROL
    s->next_break = fmin(run->now, s->stop);
#else
    s->next_break = run->now;
#endif
    s->has_next = false;
    const model_status status = cross_break(s);
    if (status != MODEL_OK)
        return status;
    give_doses(s, due);
    to_data(scalings, N, s->state, x);
    return MODEL_OK;
}
