/* ---- The field and the outputs ---- */

/* Sets all arguments but the states, for the time origin + time. */
static void set_inputs(evaluation *e, const double *p, double origin, double time,
                       const double *u) {
    e->p = p;
#if HAS_INPUTS
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        e->x[N + i] = (u[i] - scalings[N + i].offset) / scalings[N + i].scale;
#else
    (void)u;
#endif
#if HAS_TIME
    const scaling *clock = &scalings[ARGUMENTS - 1];
    e->x[ARGUMENTS - 1] = (origin - clock->offset + time) / clock->scale;
#else
    (void)origin, (void)time;
#endif
}

/* The slopes of the scaled states z. */
static void evaluate(const double *p, double origin, double time, const double *z, const double *u,
                     double *slope, evaluation *e) {
    odl_copy(e->x, z, N);
    set_inputs(e, p, origin, time, u);
    find_slopes(e, slope);
    for (size_t i = 0; i < N; i++)
        slope[i] /= time_scale;
}

/* A change of state j alone. */
static void along_state(evaluation *d, size_t j) {
    odl_fill(d->x, 0, ARGUMENTS);
    d->x[j] = 1;
}

/* The Jacobian [N][N] of those slopes, by carrying a change of each state through the graph. */
static void differentiate(const evaluation *e, double *jacobian) {
    for (size_t j = 0; j < N; j++) {
        evaluation d;
        double column[N];
        along_state(&d, j);
        find_slopes_change(e, &d, column);
        for (size_t i = 0; i < N; i++)
            jacobian[i * N + j] = column[i] / time_scale;
    }
}

/* dx/dz of state i, where x is its value in the data's units. */
static double stretch(size_t i, const double *x) {
    return scalings[i].logarithmic ? scalings[i].scale * x[i] : scalings[i].scale;
}

static void slopes_of(const double *p, double t, const double *x, const double *u, double *dxdt) {
    evaluation e;
    double z[N], slope[N];
    to_scaled(scalings, N, x, z);
    evaluate(p, t, 0, z, u, slope, &e);
    for (size_t i = 0; i < N; i++)
        dxdt[i] = stretch(i, x) * slope[i];
}

static void jacobian_of(const double *p, double t, const double *x, const double *u, double *dfdx) {
    evaluation e;
    double z[N], slope[N];
    to_scaled(scalings, N, x, z);
    evaluate(p, t, 0, z, u, slope, &e);
    differentiate(&e, dfdx);
    for (size_t i = 0; i < N; i++) {
        for (size_t j = 0; j < N; j++)
            dfdx[i * N + j] *= stretch(i, x) / stretch(j, x);
        if (scalings[i].logarithmic) /* its stretch grows with it */
            dfdx[i * N + i] += scalings[i].scale * slope[i];
    }
}

static void outputs_of(const double *p, double t, const double *x, const double *u, double *y) {
#if HAS_OUTPUT_MAP
    evaluation e;
    double scaled[MODEL_MEASURED];
    to_scaled(scalings, N, x, e.x);
    set_inputs(&e, p, t, 0, u);
    find_outputs(&e, scaled);
    to_data(scalings + ARGUMENTS, MODEL_MEASURED, scaled, y);
#else
    (void)p, (void)t, (void)u;
    for (size_t i = 0; i < MODEL_MEASURED; i++) /* y may be x */
        y[i] = x[i];
#endif
}

static void changes_of(const double *p, double t, const double *x, const double *u,
                       const double *dx, const double *du, double *dslopes, double *dy) {
    evaluation e, d;
    double z[N], slope[N], change[N];
    to_scaled(scalings, N, x, z);
    evaluate(p, t, 0, z, u, slope, &e);
    odl_fill(d.x, 0, ARGUMENTS);
    for (size_t i = 0; dx && i < N; i++)
        d.x[i] = dx[i] / stretch(i, x);
    for (size_t i = N; du && i < N + MODEL_INPUTS; i++)
        d.x[i] = du[i - N] / scalings[i].scale;
    find_slopes_change(&e, &d, change);
    for (size_t i = 0; dslopes && i < N; i++) {
        const double growth = scalings[i].logarithmic ? scalings[i].scale * d.x[i] : 0;
        dslopes[i] = stretch(i, x) * (change[i] / time_scale + growth * slope[i]);
    }
    if (!dy)
        return;
#if HAS_OUTPUT_MAP
    double scaled[MODEL_MEASURED], y[MODEL_MEASURED];
    find_outputs(&e, scaled);
    find_outputs_change(&e, &d, dy);
    to_data(scalings + ARGUMENTS, MODEL_MEASURED, scaled, y);
    for (size_t i = 0; i < MODEL_MEASURED; i++)
        dy[i] *= scalings[ARGUMENTS + i].scale * (scalings[ARGUMENTS + i].logarithmic ? y[i] : 1);
#else
    for (size_t i = 0; i < MODEL_MEASURED; i++)
        dy[i] = dx ? dx[i] : 0;
#endif
}

/* The Jacobians of the slopes and of the outputs, by the states or else by the inputs. */
static void jacobians_by(bool by_state, const double *p, double t, const double *x, const double *u,
                         double *of_slopes, double *of_outputs) {
    const size_t count = by_state ? (size_t)N : (size_t)MODEL_INPUTS;
    for (size_t j = 0; (of_slopes || of_outputs) && j < count; j++) {
        double unit[N + MODEL_INPUTS] = {0}, dslopes[N], dy[MODEL_MEASURED];
        unit[j] = 1;
        changes_of(p, t, x, u, by_state ? unit : NULL, by_state ? NULL : unit, dslopes, dy);
        for (size_t i = 0; of_slopes && i < N; i++)
            of_slopes[i * count + j] = dslopes[i];
        for (size_t i = 0; of_outputs && i < MODEL_MEASURED; i++)
            of_outputs[i * count + j] = dy[i];
    }
}

#if HAS_OUTPUT_MAP
/* The scaled outputs of z and their Jacobian, under the inputs of the evaluation `context`. */
static void linearise_outputs(void *context, const double *z, double *outputs, double *jacobian) {
    evaluation *e = (evaluation *)context, d;
    odl_copy(e->x, z, N);
    find_outputs(e, outputs);
    for (size_t j = 0; j < N; j++) {
        double column[MODEL_MEASURED];
        along_state(&d, j);
        find_outputs_change(e, &d, column);
        for (size_t i = 0; i < MODEL_MEASURED; i++)
            jacobian[i * N + j] = column[i];
    }
}

#endif
static model_status state_of(const double *p, double t, const double *y, const double *u,
                             double *x) {
    evaluation e;
    double targets[MODEL_MEASURED], z[N];
    to_scaled(scalings + ARGUMENTS, MODEL_MEASURED, y, targets);
    set_inputs(&e, p, t, 0, u);
    if (!odl_all_finite(targets, MODEL_MEASURED) || !odl_all_finite(e.x + N, ARGUMENTS - N))
        return MODEL_BAD_ARGUMENT;
#if HAS_START_SEARCH
    double work[ODL_LIKELIEST_WORK(N, MODEL_MEASURED)];
    odl_likeliest problem = {N, MODEL_MEASURED, prior_mean, prior_root, targets, NULL, &e};
#if HAS_OUTPUT_MAP
    problem.map = linearise_outputs;
#endif
    odl_likeliest_find(&problem, work, z);
#else
    odl_copy(z, prior_mean, N);
    odl_copy(z, targets, MODEL_MEASURED);
#endif
    if (!odl_all_finite(z, N))
        return MODEL_NO_CONVERGENCE;
    to_data(scalings, N, z, x);
    return MODEL_OK;
}
#if HAS_STARTS

static void set_starts(const double *p, double t, const double *u, double *x) {
    evaluation e;
    double z[N];
    to_scaled(scalings, N, x, e.x);
    set_inputs(&e, p, t, 0, u);
    find_starts(&e, z);
    to_data(scalings, N, z, x);
}
#endif
