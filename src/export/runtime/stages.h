/* ---- A Runge-Kutta step ---- */

/* From the solver's state to `end`. `slopes` [MODEL_STAGES][N] comes with the first slope. */
static model_status runge_kutta(model_solver *s, double end, double *slopes, double *result) {
    const double h = end - s->time;
#if HAS_IMPLICIT_STAGES
    for (size_t i = STARTS_EXPLICITLY; i < MODEL_STAGES; i += coupled[i]) {
        double bases[UNKNOWNS] = {0};
        for (size_t r = 0; r < coupled[i]; r++)
            combine(bases + r * N, s->state, h, a[i + r], slopes, i);
        const block e = {coupled[i], h,     end,
                         c + i,      bases, (const double *)a + i * MODEL_STAGES + i};
        if (!solve_block(s, &e, slopes + i * N))
            return MODEL_NO_CONVERGENCE;
    }
#else
    for (size_t i = 1; i < MODEL_STAGES; i++) {
        double stage[N];
        evaluation e;
        combine(stage, s->state, h, a[i], slopes, i);
        slope_at(s, end, c[i], stage, slopes + i * N, &e);
    }
#endif
    combine(result, s->state, h, b, slopes, MODEL_STAGES);
    return odl_all_finite(result, N) ? MODEL_OK : MODEL_BLOW_UP;
}

/* The state at a time inside the step that has been found. */
static model_status look_inside(model_solver *s, double time, double *z) {
#if HAS_INTERPOLANT
    const double h = s->end - s->time, fraction = (time - s->time) / h;
    double factors[MODEL_STAGES] = {0};
    for (size_t j = 0; j < MODEL_STAGES; j++)
        for (size_t m = DEGREE; m-- > 0;)
            factors[j] = (factors[j] + interpolant[m][j]) * fraction;
    combine(z, s->state, h, factors, s->slopes, MODEL_STAGES);
    return MODEL_OK;
#else
    /* A side step keeps the method's order, and leaves the steps that follow alone. */
    double slopes[MODEL_STAGES * N];
    odl_copy(slopes, s->slopes, MODEL_STAGES * N);
    return runge_kutta(s, time, slopes, z);
#endif
}
