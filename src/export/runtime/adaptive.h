/* ---- Adaptive steps ---- */

/* The mean square of `values` in tolerances, over a step to `next`. */
static double mean_square(const model_solver *s, const double *values, const double *next) {
    double sum = 0;
    for (size_t i = 0; i < N; i++)
        sum += odl_square(odl_in_tolerances(values[i], s->state[i], next[i], rtol, atol_scaled));
    return sum / N;
}

/* The first step's size, from how the slope changes over a short step of Euler's method. */
static double first_proposal(const model_solver *s) {
    const double size = sqrt(mean_square(s, s->state, s->state));
    const double speed = sqrt(mean_square(s, s->slopes, s->state)), one = 1;
    const double probe = odl_probe_step(size, speed, fmin(next_limit(s), s->stop) - s->time);
    double point[N], change[N];
    evaluation e;
    combine(point, s->state, probe, &one, s->slopes, 1);
    slope_at(s, s->time + probe, 1, point, change, &e);
    combine(change, change, -1, &one, s->slopes, 1);
    const double acceleration = sqrt(mean_square(s, change, s->state)) / probe;
    return odl_first_step(size, speed, acceleration, s->stop - s->time, ERROR_ORDER);
}

/* Whether the next step would end at `limit`. */
static bool would_reach(model_solver *s, double limit) {
    find_first_slope(s);
    if (s->proposal == 0)
        s->proposal = first_proposal(s);
    return odl_step_reaches(s->time, s->proposal, limit);
}

/* The squared error of the step to s->end, in tolerances. */
static double estimate_error(model_solver *s) {
    double error[N];
    combine(error, NULL, s->end - s->time, error_weights, s->slopes, MODEL_STAGES);
#if HAS_NEWTON
    filter_error(s, error);
#endif
    return mean_square(s, error, s->next);
}

/* Tries a step, and proposes the size of the one after. A step that fails is tried shorter. */
static model_status find_next(model_solver *s) {
    const double limit = fmin(next_limit(s), s->stop);
    const bool at_limit = would_reach(s, limit);
    if (!at_limit && odl_step_underflows(s->time, s->proposal, limit))
        return MODEL_UNDERFLOW;
    s->end = at_limit ? limit : s->time + s->proposal;
    const bool solved = runge_kutta(s, s->end, s->slopes, s->next) == MODEL_OK;
    const double step = s->end - s->time, square = solved ? estimate_error(s) : INFINITY;
    odl_step_trial trial = {step,     s->proposal, square, square <= 1, s->just_rejected,
                            at_limit, 0,           0};
#if HAS_NEWTON
    trial.past_step = s->past_step;
    trial.past_square = s->past_square;
    if (trial.accepted)
        remember_step(s, square);
#endif
    s->proposal = odl_next_step(&trial, ERROR_ORDER);
    s->has_next = trial.accepted;
    s->just_rejected = !trial.accepted;
    return MODEL_OK;
}
