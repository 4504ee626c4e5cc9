/* ---- Arrays ---- */

/* y [rows] += matrix [rows][columns] x [columns] */
static void add_product(double *y, const double *matrix, size_t rows, size_t columns,
                        const double *x) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            y[i] += matrix[i * columns + j] * x[j];
}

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
