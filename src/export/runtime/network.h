/* ---- The graph ---- */

/* What one evaluation works out, and its derivatives need. */
typedef struct evaluation {
    const double *p;     /* the parameters of equations */
    double x[ARGUMENTS]; /* scaled */
    double r[NODES];     /* the results of operations and networks */
    double gains[UNITS]; /* the derivative of each hidden unit */
} evaluation;

enum { TANH, SOFTPLUS, SILU, ELU, RELU, SIGMOID, GELU, LEAKY_RELU };

/* y [rows] = base + matrix [rows][columns] x, where base may be NULL or y. */
static inline void affine(double *y, const double *base, const double *matrix, size_t rows,
                          size_t columns, const double *x) {
    for (size_t i = 0; i < rows; i++) {
        double sum = base ? base[i] : 0;
        for (size_t j = 0; j < columns; j++)
            sum += matrix[i * columns + j] * x[j];
        y[i] = sum;
    }
}

/* Also gives the derivative, as `gain`. */
static inline double unit_value(int activation, double x, double *gain) {
    if (activation == TANH) {
        const double y = tanh(x);
        *gain = 1 - y * y;
        return y;
    }
    if (activation == SOFTPLUS || activation == SILU) {
        const double e = exp(-fabs(x)), sigmoid = (x > 0 ? 1 : e) / (1 + e);
        *gain = activation == SILU ? sigmoid * (1 + x * (1 - sigmoid)) : sigmoid;
        return activation == SILU ? x * sigmoid : fmax(x, 0.0) + log1p(e);
    }
    if (activation == SIGMOID) {
        const double y = 1 / (1 + exp(-x));
        *gain = y * (1 - y);
        return y;
    }
    if (activation == GELU) {
        const double pi = 3.141592653589793, gate = erfc(-x / sqrt(2.0)) / 2;
        *gain = gate + x * exp(-x * x / 2) / sqrt(2 * pi);
        return x * gate;
    }
    if (x > 0) {
        *gain = 1;
        return x;
    }
    *gain = activation == ELU ? exp(x) : activation == LEAKY_RELU ? 0.01 : 0;
    return activation == ELU ? expm1(x) : activation == LEAKY_RELU ? *gain * x : 0;
}

static inline void activate(int activation, double *units, size_t count, double *gains) {
    for (size_t i = 0; i < count; i++)
        units[i] = unit_value(activation, units[i], gains + i);
}

static inline void amplify(double *changes, size_t count, const double *gains) {
    for (size_t i = 0; i < count; i++)
        changes[i] *= gains[i];
}
