static const double weights[12] = {1};

static void find_slopes(evaluation *e, double *results) {
    affine(e->r, NULL, weights, UNITS, ARGUMENTS, e->x);
    activate(TANH, e->r, UNITS, e->gains);
    affine(results, NULL, weights, N, UNITS, e->r);
}

static void find_slopes_change(const evaluation *e, evaluation *d, double *results) {
    affine(d->r, NULL, weights, UNITS, N, d->x);
    amplify(d->r, UNITS, e->gains);
    affine(results, NULL, weights, N, UNITS, d->r);
}

#define find_outputs find_slopes
#define find_outputs_change find_slopes_change
#define find_starts find_slopes
#define find_jump find_slopes
#define find_starts_change find_slopes_change
#define find_noise_factors find_slopes
