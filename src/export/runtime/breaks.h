/* ---- Where the method starts afresh ---- */

/* No slope from before a break may be used after it. */
static inline void forget_slopes(model_solver *s) {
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

static inline void start_afresh(model_solver *s) {
    forget_slopes(s);
#if !HAS_CONTROL
    s->anchor = s->time;
    s->ticks = 0;
#endif
}

#if HAS_SWITCHES
/* The next time that the equations compare t with. */
static double next_switch(const model_solver *s) {
    for (size_t k = 0; k < sizeof switches / sizeof *switches; k++)
        if (switches[k] - s->origin > s->time)
            return switches[k] - s->origin;
    return INFINITY;
}

#endif
/* What the next step may not cross. */
static double next_limit(const model_solver *s) {
#if HAS_SWITCHES
    return fmin(s->next_break, next_switch(s));
#else
    return s->next_break;
#endif
}
