/* ---- Linear equations ---- */

/* Room for the unknowns. Given just one, GCC warns about loops that never run. */
enum { UNKNOWNS = MODEL_COUPLED_STAGES * N + (N == 1) };

typedef struct lu {
    size_t size, pivots[UNKNOWNS];
    double cells[UNKNOWNS][UNKNOWNS];
} lu;

static void exchange(double *values, double *others, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = others[i];
        others[i] = value;
    }
}

/* Gaussian elimination in place, with partial pivoting. Returns false if the matrix is singular. */
static bool eliminate(lu *m) {
    for (size_t k = 0; k < m->size; k++) {
        size_t best = k;
        for (size_t i = k; i < m->size; i++)
            best = fabs(m->cells[i][k]) > fabs(m->cells[best][k]) ? i : best;
        m->pivots[k] = best;
        exchange(m->cells[k], m->cells[best], m->size);
        if (m->cells[k][k] == 0 || !isfinite(m->cells[k][k]))
            return false;
        for (size_t i = k + 1; i < m->size; i++) {
            m->cells[i][k] /= m->cells[k][k];
            for (size_t j = k + 1; j < m->size; j++)
                m->cells[i][j] -= m->cells[i][k] * m->cells[k][j];
        }
    }
    return true;
}

/* Replaces a right-hand side with the solution. */
static void substitute(const lu *m, double *x) {
    for (size_t i = 0; i < m->size; i++) {
        exchange(&x[i], &x[m->pivots[i]], 1);
        for (size_t j = 0; j < i; j++)
            x[i] -= m->cells[i][j] * x[j];
    }
    for (size_t i = m->size; i-- > 0;) {
        for (size_t j = i + 1; j < m->size; j++)
            x[i] -= m->cells[i][j] * x[j];
        x[i] /= m->cells[i][i];
    }
}
