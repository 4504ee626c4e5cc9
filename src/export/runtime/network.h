/* ---- The network ---- */

/* Also gives the derivative, as `gain`. */
static double activate(double x, double *gain) {
    if (activation == TANH) {
        const double y = tanh(x);
        *gain = 1 - y * y;
        return y;
    }
    if (activation == SOFTPLUS || activation == SILU) {
        const double e = exp(-fabs(x)), sigmoid = (x > 0 ? 1 : e) / (1 + e);
        *gain = activation == SILU ? sigmoid * (1 + x * (1 - sigmoid)) : sigmoid;
        return activation == SILU ? x * sigmoid : fmax(x, 0) + log1p(e);
    }
    if (x > 0) {
        *gain = 1;
        return x;
    }
    *gain = activation == ELU ? exp(x) : 0;
    return activation == ELU ? expm1(x) : 0;
}

/* The slopes of the scaled states z, at time origin + time. `gains` [UNITS] keeps what
 * differentiate() needs: the derivative of each argument, and then of each hidden unit. */
static void evaluate(double origin, double time, const double *z, const double *u, double *slope,
                     double *gains) {
    double argument[ARGUMENTS], x[WIDEST], y[WIDEST];
    for (size_t i = 0; i < N; i++) {
#if HAS_CUBE
        argument[i] = z[i] * z[i] * z[i];
        *gains++ = 3 * z[i] * z[i];
#else
        argument[i] = z[i];
        *gains++ = 1;
#endif
    }
#if HAS_INPUTS
    for (size_t i = 0; i < MODEL_INPUTS; i++)
        argument[N + i] = (u[i] - offsets[N + i]) / scales[N + i];
#else
    (void)u;
#endif
#if HAS_TIME
    argument[ARGUMENTS - 1] = (origin - offsets[ARGUMENTS - 1] + time) / scales[ARGUMENTS - 1];
#else
    (void)origin;
    (void)time;
#endif

    const double *layer = weights;
    odl_copy(x, argument, ARGUMENTS);
    for (size_t l = 0; l < LAYERS; l++) {
        const size_t in = widths[l], out = widths[l + 1];
        odl_copy(y, layer + out * in, out);
        add_product(y, layer, out, in, x);
        layer += out * (in + 1);
        for (size_t i = 0; l + 1 < LAYERS && i < out; i++)
            x[i] = activate(y[i], gains++);
    }
#if HAS_LINEAR_TERM
    add_product(y, linear_term, N, ARGUMENTS, argument);
#endif
    for (size_t i = 0; i < N; i++)
        slope[i] = y[i] / time_scale;
}

/* The Jacobian [N][N] of an evaluation, by carrying a change of each state through the layers. */
static void differentiate(const double *gains, double *jacobian) {
    for (size_t j = 0; j < N; j++) {
        double x[WIDEST] = {0}, y[WIDEST];
        const double *layer = weights, *gain = gains + N;
        x[j] = gains[j];
        for (size_t l = 0; l < LAYERS; l++) {
            const size_t in = widths[l], out = widths[l + 1];
            memset(y, 0, sizeof y);
            add_product(y, layer, out, in, x);
            layer += out * (in + 1);
            for (size_t i = 0; l + 1 < LAYERS && i < out; i++)
                x[i] = y[i] * *gain++;
        }
        for (size_t i = 0; i < N; i++) {
#if HAS_LINEAR_TERM
            y[i] += linear_term[i * ARGUMENTS + j] * gains[j];
#endif
            jacobian[i * N + j] = y[i] / time_scale;
        }
    }
}

static void to_scaled(const double *x, double *z) {
    for (size_t i = 0; i < N; i++)
        z[i] = (x[i] - offsets[i]) / scales[i];
}

void model_field(double t, const double *x, const double *u, double *dxdt) {
    double z[N], gains[UNITS];
    to_scaled(x, z);
    evaluate(t, 0, z, u, dxdt, gains);
    for (size_t i = 0; i < N; i++)
        dxdt[i] *= scales[i];
}

void model_jacobian(double t, const double *x, const double *u, double *dfdx) {
    double z[N], slope[N], gains[UNITS];
    to_scaled(x, z);
    evaluate(t, 0, z, u, slope, gains);
    differentiate(gains, dfdx);
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            dfdx[i * N + j] *= scales[i] / scales[j];
}
