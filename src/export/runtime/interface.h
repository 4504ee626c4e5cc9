/* ---- With the fitted parameters ---- */

#if HAS_PARAMETERS
static const double fitted[] = MODEL_DEFAULT_PARAMETERS;
#else
static const double fitted[] = {0}; /* there are none but the networks' weights */
#endif

void model_field(double t, const double *x, const double *u, double *dxdt) {
    slopes_of(fitted, t, x, u, dxdt);
}

void model_jacobian(double t, const double *x, const double *u, double *dfdx) {
    jacobian_of(fitted, t, x, u, dfdx);
}

void model_input_jacobian(double t, const double *x, const double *u, double *dfdu) {
    jacobians_by(false, fitted, t, x, u, dfdu, NULL);
}

void model_output_jacobians(double t, const double *x, const double *u, double *dydx,
                            double *dydu) {
    jacobians_by(true, fitted, t, x, u, NULL, dydx);
    jacobians_by(false, fitted, t, x, u, NULL, dydu);
}

void model_changes(double t, const double *x, const double *u, const double *dx, const double *du,
                   double *dslopes, double *dy) {
    changes_of(fitted, t, x, u, dx, du, dslopes, dy);
}

void model_outputs(double t, const double *x, const double *u, double *y) {
    outputs_of(fitted, t, x, u, y);
}

model_status model_find_state(double t, const double *y, const double *u, double *x) {
    return state_of(fitted, t, y, u, x);
}

model_status model_start(model_run *run, double t, double t_stop, const double *x) {
    return start_run(fitted, run, t, t_stop, x);
}

model_status model_simulate(const double *x, size_t rows, const double *times, const double *inputs,
                            double *states) {
    return run_over(fitted, x, rows, times, inputs, states, NULL);
}

model_status model_predict(const double *x, size_t rows, const double *times, const double *inputs,
                           double *outputs) {
    return run_over(fitted, x, rows, times, inputs, NULL, outputs);
}
#if HAS_STARTS

void model_set_starts(double t, const double *u, double *x) {
    set_starts(fitted, t, u, x);
}
#endif
#if HAS_PARAMETERS

/* ---- With others ---- */

void model_field_with(const double *p, double t, const double *x, const double *u, double *dxdt) {
    slopes_of(p, t, x, u, dxdt);
}

void model_jacobian_with(const double *p, double t, const double *x, const double *u,
                         double *dfdx) {
    jacobian_of(p, t, x, u, dfdx);
}

void model_input_jacobian_with(const double *p, double t, const double *x, const double *u,
                               double *dfdu) {
    jacobians_by(false, p, t, x, u, dfdu, NULL);
}

void model_output_jacobians_with(const double *p, double t, const double *x, const double *u,
                                 double *dydx, double *dydu) {
    jacobians_by(true, p, t, x, u, NULL, dydx);
    jacobians_by(false, p, t, x, u, NULL, dydu);
}

void model_changes_with(const double *p, double t, const double *x, const double *u,
                        const double *dx, const double *du, double *dslopes, double *dy) {
    changes_of(p, t, x, u, dx, du, dslopes, dy);
}

void model_outputs_with(const double *p, double t, const double *x, const double *u, double *y) {
    outputs_of(p, t, x, u, y);
}

model_status model_find_state_with(const double *p, double t, const double *y, const double *u,
                                   double *x) {
    return state_of(p, t, y, u, x);
}

model_status model_start_with(const double *p, model_run *run, double t, double t_stop,
                              const double *x) {
    return start_run(p, run, t, t_stop, x);
}

model_status model_simulate_with(const double *p, const double *x, size_t rows, const double *times,
                                 const double *inputs, double *states) {
    return run_over(p, x, rows, times, inputs, states, NULL);
}

model_status model_predict_with(const double *p, const double *x, size_t rows, const double *times,
                                const double *inputs, double *outputs) {
    return run_over(p, x, rows, times, inputs, NULL, outputs);
}
#if HAS_STARTS

void model_set_starts_with(const double *p, double t, const double *u, double *x) {
    set_starts(p, t, u, x);
}
#endif
#endif
