/* ---- Arrays ---- */

/* result = base + h sum_j factors[j] slopes[j], where slopes is [count][N] and base may be NULL. */
static void combine(double *result, const double *base, double h, const double *factors,
                    const double *slopes, size_t count) {
    for (size_t i = 0; i < N; i++) {
        double sum = 0;
        for (size_t j = 0; j < count; j++)
            sum += factors[j] * slopes[j * N + i];
        result[i] = (base ? base[i] : 0) + h * sum;
    }
}
