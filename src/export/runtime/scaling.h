/* The graph sees a value x as (x - offset) / scale, after its logarithm is taken if it is to be. */
typedef struct scaling {
    double offset, scale;
    bool logarithmic;
} scaling;

static void to_scaled(const scaling *s, size_t count, const double *values, double *scaled) {
    for (size_t i = 0; i < count; i++)
        scaled[i] = ((s[i].logarithmic ? log(values[i]) : values[i]) - s[i].offset) / s[i].scale;
}

static void to_data(const scaling *s, size_t count, const double *scaled, double *values) {
    for (size_t i = 0; i < count; i++) {
        const double value = s[i].offset + s[i].scale * scaled[i];
        values[i] = s[i].logarithmic ? exp(value) : value;
    }
}
