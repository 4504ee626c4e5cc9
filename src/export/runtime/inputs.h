/* ---- Inputs ---- */

/* The inputs run straight from `from` at `start` to `to` at `end`. */
typedef struct segment {
    double start, end;
    const double *from, *to;
} segment;

/* Turns the line about its start, to pass through the end of `g`. */
static void aim(model_line *line, const segment *g) {
    for (size_t i = 0; g->from != g->to && i < MODEL_INPUTS; i++)
        line->slopes[i] = (g->to[i] - line->values[i]) / (g->end - line->start);
}

static model_line line_along(const segment *g) {
    model_line line = {g->start, {0}, {0}};
    odl_copy(line.values, g->from, MODEL_INPUTS);
    aim(&line, g);
    return line;
}

/* Whether the solver's inputs pass through u at `time`, but for rounding. */
static bool passes_through(const model_solver *s, double time, const double *u) {
    const model_line *line = &s->inputs;
    for (size_t i = 0; i < MODEL_INPUTS; i++) {
        const double size =
            fabs(u[i]) + fabs(line->values[i]) + fabs(line->slopes[i]) * (fabs(s->origin) + time);
        if (fabs(input_at(line, i, time) - u[i]) > 8 * DBL_EPSILON * size)
            return false;
    }
    return true;
}

/* Lets the solver's inputs go on along `g`. Returns false if that would take a break. */
static bool extend(model_solver *s, const segment *g) {
    if (!passes_through(s, g->start, g->from) || !passes_through(s, g->end, g->to))
        return false;
    aim(&s->inputs, g);
    return true;
}

/* No slope from before a break may be used after it. */
static void forget_slopes(model_solver *s) {
    s->knows_slope = s->has_next = false;
#if HAS_CONTROL
#if HAS_NEWTON
    s->past_step = 0;
#endif
#endif
#if HAS_ADAMS
    s->even_steps = 0;
#endif
}

/* Steps exactly to s->next_break, where the method starts afresh. */
static model_status cross_break(model_solver *s) {
    const model_status status = reach(s, s->next_break, NULL);
    forget_slopes(s);
    s->time = s->next_break;
    s->next_break = INFINITY;
#if !HAS_CONTROL
    s->anchor = s->time;
    s->ticks = 0;
#endif
    return status;
}

/* Gives the solver the inputs' line from row `first` on. Returns the row of the next break, or
 * `rows`. Of rows with one time the last counts, and after the last row the inputs are held. */
static size_t look_ahead(model_solver *s, size_t first, size_t rows, const double *times,
                         const double *inputs) {
    bool begun = false;
    for (size_t r = first; r < rows; r++) {
        const bool last = r + 1 == rows;
        const double start = times[r] - s->origin, *u = inputs + r * MODEL_INPUTS;
        const segment g = {start, last ? 2 * start : times[r + 1] - s->origin, u,
                           MODEL_LINEAR_HOLD && !last ? u + MODEL_INPUTS : u};
        if (!last && g.end == start)
            continue;
        if (!begun) {
            s->inputs = line_along(&g);
        } else if (!extend(s, &g)) {
            s->next_break = start;
            return r;
        }
        begun = true;
    }
    return rows;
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
        s->inputs = line_along(g);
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
        s->inputs = line_along(g);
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
