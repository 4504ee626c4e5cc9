/* ---- Inputs ---- */

/* The inputs from `first` up to `last` run straight from `from` at `start` to `to` at `end`. */
typedef struct segment {
    double start, end;
    const double *from, *to;
    size_t first, last;
} segment;

/* A dose has no line, and may be NaN. */
static bool has_line(size_t input) {
#if HAS_DOSES
    return !is_dose[input];
#else
    (void)input;
    return true;
#endif
}

static bool are_finite(const double *u) {
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        if (has_line(i) && !isfinite(u[i]))
            return false;
    return true;
}

static bool is_finite(const segment *g) {
    return are_finite(g->from) && are_finite(g->to);
}

static bool passes(const model_line *line, double origin, double time, double value) {
    return odl_line_passes(line->start, line->value, line->slope, origin, time, value);
}

/* Turns the line about its start, to pass through `value` at `time`. */
static void aim(model_line *line, double time, double value) {
    line->slope = (value - line->value) / (time - line->start);
}

/* Gives the solver's inputs new lines, along `g`. */
static void take_up(model_solver *s, const segment *g) {
    for (size_t i = g->first; i < g->last; i++) {
        const model_line level = {g->start, has_line(i) ? g->from[i] : 0, 0};
        s->inputs[i] = level;
        if (g->from != g->to && has_line(i))
            aim(&s->inputs[i], g->end, g->to[i]);
    }
}

/* Lets the solver's inputs go on along `g`. Returns false if that would take a break. */
static bool extend(model_solver *s, const segment *g) {
    for (size_t i = g->first; i < g->last; i++)
        if (has_line(i) && (!passes(&s->inputs[i], s->origin, g->start, g->from[i]) ||
                            !passes(&s->inputs[i], s->origin, g->end, g->to[i])))
            return false;
    for (size_t i = g->first; g->from != g->to && i < g->last; i++)
        if (has_line(i))
            aim(&s->inputs[i], g->end, g->to[i]);
    return true;
}

/* Steps exactly to s->next_break, where the method starts afresh. */
static model_status cross_break(model_solver *s) {
    const model_status status = reach(s, s->next_break, NULL);
    s->time = s->next_break;
    s->next_break = INFINITY;
    start_afresh(s);
    return status;
}

#if HAS_SAMPLING
/* Steps along `g`, and reads it only at grid points: a break elsewhere would shorten a step, and
 * this model is not known to bear that. A caller's clock may be a little late for a grid point. */
static model_status follow(model_solver *s, const segment *g, double *x) {
    const double lateness = fmax(1e-6 * s->step, slack(s));
    if (g->end - s->time > (double)most_steps * s->step)
        return MODEL_TOO_MANY_STEPS;
    if (g->start > s->time + lateness) {
        const model_status status = reach(s, fmin(next_tick(s), g->end), NULL);
        if (status != MODEL_OK)
            return status;
    }
    const bool at_grid_point = g->start <= s->time + lateness && s->time + slack(s) < g->end;
    if (at_grid_point && (g->start == 0 || !extend(s, g))) {
        take_up(s, g);
        forget_slopes(s);
    }
    return reach(s, g->end, x);
}
#else
#if HAS_CONTROL
/* Takes the steps that no break at `time` or later could alter. */
static model_status settle(model_solver *s, double time) {
    for (long long tries = 0; !would_reach(s, time); tries++) {
        const model_status status = tries < most_steps ? find_next(s) : MODEL_TOO_MANY_STEPS;
        if (status != MODEL_OK)
            return status;
        if (s->has_next)
            move_on(s);
    }
    return MODEL_OK;
}

#endif
/* Steps along `g`, from a break at its start if the inputs change there. */
static model_status follow(model_solver *s, const segment *g, double *x) {
    const bool breaks = g->start > 0 && !extend(s, g);
    model_status status = MODEL_OK;
    if (breaks) {
        s->next_break = g->start;
        s->has_next = false;
        status = cross_break(s);
    }
    if (breaks || g->start == 0)
        take_up(s, g);
#if HAS_CONTROL
    /* Only the next call will tell whether `g` ends in a break. So a copy of the solver runs ahead,
     * on the guess that it ends as it began. */
    if (!breaks && g->start > 0)
        status = settle(s, g->start);
    model_solver scout = *s;
    scout.next_break = breaks ? g->end : INFINITY;
    return status == MODEL_OK ? reach(&scout, g->end, x) : status;
#else
    return status == MODEL_OK ? reach(s, g->end, x) : status;
#endif
}
#endif
