/* ---- Adaptive steps ---- */

static const double safety = 0.9, least_factor = 0.2, greatest_factor = 10;

/* The RMS of `values` in units of the tolerance, at the larger of the solver's state and `other`.
 */
static double in_tolerances(const model_solver *s, const double *values, const double *other) {
    double sum = 0;
    for (size_t i = 0; i < N; i++) {
        const double ratio =
            values[i] / (atol_scaled + rtol * fmax(fabs(s->state[i]), fabs(other[i])));
        sum += ratio * ratio;
    }
    return sqrt(sum / N);
}

/* The first step's size, from how the slope changes over a short step of Euler's method. */
static double first_proposal(const model_solver *s) {
    const double size = fmax(in_tolerances(s, s->state, s->state), 1);
    const double speed = in_tolerances(s, s->slopes, s->state), one = 1;
    const double probe = 0.01 * fmin(size / speed, fmin(s->next_break, s->stop));
    double point[N], difference[N], gains[UNITS];
    combine(point, s->state, probe, &one, s->slopes, 1);
    slope_at(s, probe, 1, point, difference, gains);
    combine(difference, difference, -1, &one, s->slopes, 1);
    const double acceleration = in_tolerances(s, difference, s->state) / probe;

    const double span = fmin(fmax(speed / acceleration, sqrt(size / acceleration)), 10 * s->stop);
    double amplitude = fmax(speed, acceleration * span) * span;
    for (int k = 2; k <= ERROR_ORDER + 1; k++)
        amplitude /= k;
    const double proposal = span * fmin(pow(amplitude, -1.0 / (ERROR_ORDER + 1)), 0.5);
    return proposal > 0 ? proposal : s->stop;
}

/* Whether the next step would stretch to `limit`, rather than leave a sliver before it. */
static bool would_reach(model_solver *s, double limit) {
    find_first_slope(s);
    if (s->proposal == 0)
        s->proposal = first_proposal(s);
    return s->time + 1.01 * s->proposal >= limit;
}

/* Of the step to s->end, in tolerances. */
static double estimate_error(const model_solver *s) {
    const double h = s->end - s->time;
    double error[N];
    combine(error, NULL, h, error_weights, s->slopes, MODEL_STAGES);
#if HAS_NEWTON
    /* The filter keeps the estimate bounded on components that are stiff at the last stage. */
    const equations e = {1, h, s->end, NULL, NULL, &error_filter};
    lu m;
    if (factor_equations(s, &e, &m))
        substitute(&m, error);
#endif
    return in_tolerances(s, error, s->next);
}

#if HAS_NEWTON
/* Gustafsson's predictive control expects the error to go on growing as it has. */
static double allow_for_trend(const model_solver *s, double error, bool stretched) {
    const double h = s->end - s->time;
    const double trend =
        s->past_step > 0 && !stretched
            ? h / s->past_step * pow(error / s->past_error, -1.0 / (ERROR_ORDER + 1))
            : 1;
    return fmin(trend, 1);
}

static void remember_step(model_solver *s, double error) {
    s->past_time = s->time;
    s->past_step = s->end - s->time;
    s->past_error = fmax(error, 0.01);
    for (size_t i = 0; i < MODEL_STAGES; i++)
        combine(s->past_stages + i * N, s->state, s->past_step, a[i], s->slopes, MODEL_STAGES);
}

#endif
/* Tries a step, and proposes the size of the one after. A step that fails is tried shorter. */
static model_status find_next(model_solver *s) {
    const double limit = fmin(s->next_break, s->stop);
    const bool stretched = would_reach(s, limit);
    if (!stretched && s->proposal <= 4 * DBL_EPSILON * s->time + 1e-40 * (limit - s->time))
        return MODEL_UNDERFLOW;
    s->end = stretched ? limit : s->time + s->proposal;
    const bool solved = runge_kutta(s, s->end, s->slopes, s->next) == MODEL_OK;
    const double error = solved ? estimate_error(s) : INFINITY;
    double wanted = safety * pow(error, -1.0 / (ERROR_ORDER + 1));
#if HAS_NEWTON
    if (error <= 1) {
        wanted *= allow_for_trend(s, error, stretched);
        remember_step(s, error);
    }
#endif
    const double factor = fmin(fmax(wanted, least_factor), s->just_rejected ? 1 : greatest_factor);
    s->has_next = error <= 1;
    s->just_rejected = !s->has_next;
    /* A step that was cut short says nothing against the longer one that was proposed. */
    const bool was_cut = s->has_next && factor >= 1 && stretched;
    s->proposal = fmax(factor * (s->end - s->time), was_cut ? s->proposal : 0);
    return MODEL_OK;
}
