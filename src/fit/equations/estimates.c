#include "fit/equations/estimates.h"

#include "base/distributions.h"
#include "base/error.h"
#include "estimate/covariance.h"
#include "fit/equations/profile.h"

static const double LEVEL = 0.95;
/* The quadratic form is trusted where no parameter is further than this share of itself from its
 * value, at the interval's end. */
static const double NARROW = 0.2;
/* Of the largest relative change in a combination: a smaller one is not named. */
static const double LEAST_PART = 0.02;
/* An end that is more times than this as far as when no parameter strays is one that they move. */
static const double FIXED = 2;
/* Of a parameter, in the standard errors that it would have alone. */
static const double LEAST_SIZE = 10;
enum { MOST_NAMED = 8 };

typedef struct describer {
    const odl_problem *problem;
    const odl_model *model;
    const odl_covariances *c;
    size_t declared;
    double bound;                 /* Student's, in standard errors */
    double *values, *derivatives; /* [estimates], [estimates][declared] */
    double *shares;               /* [declared] */
    /* [odl_varied_stride()]: an estimate's derivatives, and how the parameters move with it */
    double *row, *change, *spare;
    const double *near;     /* near_root(), once it is needed */
    odl_profiler *profiler; /* NULL if there can be no profiles */
    odl_arena *arena;
} describer;

double odl_resolved_size(const odl_covariances *c, const odl_unknown *unknown, size_t k,
                         double value) {
    const double alone = 1 / sqrt(c->information.folds[k * (odl_varied_stride(c->varied) + 1)]);
    return fmax(odl_parameter_size(unknown, value), fmin(LEAST_SIZE * alone, 1));
}

static double variance_under(const describer *d, const double *root) {
    double variance = 0;
    odl_variances_under(odl_kernels_in_use()->arrays, root, d->c->varied, d->row, 1, d->spare,
                        &variance);
    return variance;
}

/* The levels of the noise are independent of the rest, and each has the variance s^2 / (2 f), for
 * its share f of the degrees of freedom. */
static double freedom_of_level(const describer *d, size_t parameter) {
    const odl_scaled *scaled = &d->problem->all.scaled;
    double cells = 0;
    for (size_t i = 0; i < scaled->measured; i++)
        for (size_t s = 0;
             d->problem->binding.observations[i].level == parameter && s < scaled->count; s++)
            for (size_t row = 0; row < scaled->series[s].source->rows; row++)
                cells += !isnan(odl_scaled_row(scaled, s, row)[i]);
    return fmax(d->c->freedom * cells / d->c->cells, 1);
}

static double variance_of_levels(const describer *d) {
    double sum = 0;
    for (size_t k = 0; k < d->declared; k++)
        if (d->problem->unknowns[k].use == ODL_NOISE_LEVEL && d->row[k] != 0)
            sum += odl_square(d->row[k] * d->values[k] * d->c->inflation) /
                   (2 * freedom_of_level(d, k));
    return sum;
}

static odl_interval interval_of_level(const describer *d, size_t k) {
    const double z = odl_student_bound(LEVEL, INFINITY), freedom = freedom_of_level(d, k);
    const double unbiased = d->values[k] * d->c->inflation;
    const odl_unknown *unknown = &d->problem->unknowns[k];
    const bool is_held = d->values[k] == unknown->low || d->values[k] == unknown->high;
    return (odl_interval){sqrt(variance_of_levels(d)),
                          unbiased / sqrt(odl_mean_square_quantile(z, freedom)),
                          unbiased / sqrt(odl_mean_square_quantile(-z, freedom)),
                          is_held ? ODL_ESTIMATE_AT_BOUND : ODL_ESTIMATE_OK, ""};
}

/* Whether the estimate owes most of its precision to the faint prior, or to the ridge that stands
 * for rounding. */
static bool is_left_free(const describer *d, double variance) {
    const odl_covariances *c = d->c;
    double from_data = 0;
    for (size_t r = 0, stride = odl_varied_stride(c->varied); r < c->varied; r++) {
        const double *row = c->information.folds + r * stride + r;
        from_data +=
            d->change[r] * (2 * odl_dot(row, d->change + r, c->varied - r) - row[0] * d->change[r]);
    }
    return from_data < variance / 2;
}

/* The parameters' relative changes, as shares of the largest. */
static void set_shares(const describer *d) {
    double largest = 0;
    for (size_t k = 0; k < d->declared; k++) {
        d->shares[k] = d->change[k] / (d->values[k] != 0 ? d->values[k] : 1);
        largest = fmax(largest, fabs(d->shares[k]));
    }
    for (size_t k = 0; k < d->declared; k++)
        d->shares[k] = fabs(d->shares[k]) > LEAST_PART * largest ? d->shares[k] / largest : 0;
}

/* As "a +1%, b -1%", where the largest change is 1%. Empty for a parameter that is free alone. */
static const char *combination(const describer *d) {
    g_autoptr(GString) text = g_string_new(NULL);
    double sign = 1; /* that makes the first change a rise */
    size_t named = 0;
    for (size_t k = 0; k < d->declared && named <= MOST_NAMED; k++) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        if (d->shares[k] == 0)
            continue;
        sign = named == 0 ? copysign(1, d->shares[k]) : sign;
        g_string_append(text, named > 0 ? ", " : "");
        if (named++ == MOST_NAMED)
            g_string_append(text, "and more");
        else
            g_string_append_printf(
                text, "%s %s%%", odl_parameter_symbol(d->problem->equations, k)->name,
                g_ascii_formatd(digits, sizeof digits, "%+.2g", sign * d->shares[k]));
    }
    return named > 1 ? odl_arena_copy_text(d->arena, text->str) : "";
}

/* Where the noise is fitted, the deviance is n log(sum of squares), and its rise has Fisher's
 * distribution. `widening` is what correlation makes of the estimate's variance. */
static double rise_at_end(const describer *d, double widening) {
    const double rise = odl_square(d->bound * d->c->inflation) * widening;
    return isinf(d->c->freedom) ? rise : d->c->cells * log1p(rise / d->c->cells);
}

static odl_status profile(describer *d, size_t k, double widening, odl_interval *interval,
                          odl_error *error) {
    const odl_profile_aim aim = {k, d->bound * interval->se, rise_at_end(d, widening), d->shares};
    ODL_TRY(odl_profile(d->profiler, aim, &interval->low, &interval->high, error));
    const bool spans_bounds = k < d->declared && interval->low <= d->problem->unknowns[k].low &&
                              interval->high >= d->problem->unknowns[k].high;
    if (interval->status == ODL_ESTIMATE_OK &&
        (spans_bounds || isinf(interval->low) || isinf(interval->high))) {
        interval->status = ODL_ESTIMATE_NOT_IDENTIFIED;
        interval->combination = combination(d);
    }
    return ODL_OK;
}

static odl_interval quadratic(const describer *d, size_t k, double se, odl_estimate_status status) {
    const double reach = d->bound * se;
    return (odl_interval){se, d->values[k] - reach, d->values[k] + reach, status, ""};
}

/* Of the covariance if no parameter strays by much more than its own size; NULL without memory. */
static const double *near_root(describer *d) {
    const odl_covariances *c = d->c;
    double *prior = d->near ? NULL : ODL_NEW(d->arena, double, c->varied);
    if (!prior)
        return d->near;
    odl_copy(prior, c->holding_prior, c->varied);
    for (size_t k = 0; k < d->declared; k++)
        prior[k] += 1 / odl_square(odl_resolved_size(c, &d->problem->unknowns[k], k, d->values[k]));
    return d->near = odl_covariance_root(c->information.folds, prior, c->varied, d->arena);
}

/* An estimate may be free only by a straight line's tie to a parameter on a plateau, which the
 * faint prior lets go a thousand times its size. If the data fix it while that one stays near, its
 * profile decides. */
static odl_status describe_free(describer *d, size_t k, odl_interval *interval, odl_error *error) {
    *interval =
        (odl_interval){INFINITY, -INFINITY, INFINITY, ODL_ESTIMATE_NOT_IDENTIFIED, combination(d)};
    const double *near = d->profiler ? near_root(d) : NULL;
    if (!near)
        return ODL_OK;
    /* Its variance is the prior's, which tells nothing of correlation. */
    const double variance = variance_under(d, near), widening = d->c->redundancy;
    odl_covariance_times(near, d->c->varied, d->row, 1, d->spare, d->change);
    if (is_left_free(d, variance))
        return profile(d, k, widening, interval, error);
    const double se = sqrt(variance * widening) * d->c->inflation, most = FIXED * d->bound * se;
    odl_interval tried = quadratic(d, k, se, ODL_ESTIMATE_OK);
    ODL_TRY(profile(d, k, widening, &tried, error));
    interval->low = d->values[k] - tried.low <= most ? tried.low : -INFINITY;
    interval->high = tried.high - d->values[k] <= most ? tried.high : INFINITY;
    if (isfinite(interval->high - interval->low))
        *interval = tried;
    return ODL_OK;
}

static odl_status describe(describer *d, size_t k, odl_interval *interval, odl_error *error) {
    odl_copy(d->row, d->derivatives + k * d->declared, d->declared);
    if (k < d->declared && d->problem->unknowns[k].use == ODL_NOISE_LEVEL) {
        *interval = interval_of_level(d, k);
        return ODL_OK;
    }
    const double plain = variance_under(d, d->c->plain), levels = variance_of_levels(d);
    if (!isfinite(plain + d->values[k]))
        return ODL_OK;
    const double whole = variance_under(d, d->c->root);
    const double widening = plain > 0 ? whole / plain / odl_square(d->c->inflation) : 1;
    odl_covariance_times(d->c->plain, d->c->varied, d->row, 1, d->spare, d->change);
    set_shares(d);
    if (is_left_free(d, plain))
        return describe_free(d, k, interval, error);
    const double released =
        plain > 0 ? 0 : variance_under(d, d->c->free) * odl_square(d->c->inflation);
    const double se = sqrt(whole + released + levels);
    *interval = quadratic(d, k, se, released > 0 ? ODL_ESTIMATE_AT_BOUND : ODL_ESTIMATE_OK);
    bool is_narrow = released == 0 && d->bound * se <= NARROW * fabs(d->values[k]);
    for (size_t j = 0; j < d->declared; j++)
        is_narrow &= fabs(d->change[j]) * d->bound * se <= NARROW * fabs(d->values[j]) * plain;
    if (!d->profiler || levels > 0 || is_narrow)
        return ODL_OK;
    return profile(d, k, widening, interval, error);
}

odl_status odl_describe_estimates(const odl_calibration *calibration,
                                  const odl_covariances *covariances, odl_arena *arena,
                                  odl_interval *intervals, odl_error *error) {
    const odl_problem *problem = calibration->problem;
    const size_t count = odl_estimate_count(problem->equations),
                 declared = problem->equations->parameters.count,
                 stride = odl_varied_stride(covariances->varied);
    ODL_SCOPED_PROFILER(profiler, calibration);
    describer d = {.problem = problem,
                   .model = calibration->candidate.model,
                   .c = covariances,
                   .declared = declared,
                   .bound = odl_student_bound(LEVEL, covariances->freedom),
                   .values = ODL_NEW(arena, double, count),
                   .derivatives = ODL_NEW(arena, double, odl_padded((count + 1) * declared)),
                   .shares = ODL_NEW(arena, double, declared),
                   .row = ODL_NEW(arena, double, stride),
                   .change = ODL_NEW(arena, double, stride),
                   .spare = ODL_NEW(arena, double, stride),
                   .profiler = odl_can_profile(calibration) ? &profiler : NULL,
                   .arena = arena};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_estimates_evaluate(d.model, d.values, d.derivatives, error));
    for (size_t k = 0; k < count; k++) {
        odl_interval *interval = &intervals[k];
        ODL_TRY(describe(&d, k, interval, error));
        if (k < declared && interval->status != ODL_ESTIMATE_UNKNOWN) {
            interval->low = fmax(interval->low, problem->unknowns[k].low);
            interval->high = fmin(interval->high, problem->unknowns[k].high);
        }
    }
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
