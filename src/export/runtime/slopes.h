/* ---- The field along a run ---- */

#if HAS_INPUTS
static double input_at(const model_line *line, size_t input, double time) {
    return line->values[input] + line->slopes[input] * (time - line->start);
}

#endif
/* The slope at z, a fraction `node` of the way from the solver's time to `end`. */
static void slope_at(const model_solver *s, double end, double node, const double *z, double *slope,
                     double *gains) {
    const double time = node == 1 ? end : s->time + node * (end - s->time);
#if HAS_INPUTS
    double u[MODEL_INPUTS];
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        u[i] = input_at(&s->inputs, i, time);
    evaluate(s->origin, time, z, u, slope, gains);
#else
    evaluate(s->origin, time, z, NULL, slope, gains);
#endif
}

static void find_first_slope(model_solver *s) {
    double gains[UNITS];
    if (STARTS_EXPLICITLY && !s->knows_slope)
        slope_at(s, s->time, 0, s->state, s->slopes, gains);
    s->knows_slope = true;
}
