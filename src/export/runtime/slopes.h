/* ---- The field along a run ---- */

#if HAS_INPUTS
static double value_at(const model_line *line, double time) {
    return line->value + line->slope * (time - line->start);
}

#endif
static const double *parameters_of(const model_solver *s) {
#if HAS_PARAMETERS
    return s->parameters;
#else
    (void)s;
    return NULL;
#endif
}

/* The slope at z, a fraction `node` of the way from the solver's time to `end`. */
static void slope_at(const model_solver *s, double end, double node, const double *z, double *slope,
                     evaluation *e) {
    const double time = node == 1 ? end : s->time + node * (end - s->time);
#if HAS_INPUTS
    double u[MODEL_INPUTS];
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        u[i] = value_at(&s->inputs[i], time);
    evaluate(parameters_of(s), s->origin, time, z, u, slope, e);
#else
    evaluate(parameters_of(s), s->origin, time, z, NULL, slope, e);
#endif
}

static void find_first_slope(model_solver *s) {
    evaluation e;
    if (STARTS_EXPLICITLY && !s->knows_slope)
        slope_at(s, s->time, 0, s->state, s->slopes, &e);
    s->knows_slope = true;
}
