/* The cost that Levenberg-Marquardt sees is exp(deviance / cells): the geometric mean of the
 * outputs' noise variances. */
#include "linear/refine.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/watch.h"
#include "linear/normal.h"
#include "optim/objective.h"

typedef struct refinement {
    odl_free_runs runs;
    odl_normal *normal;
    odl_residual_series series; /* of one output */
    double *scratch;
    size_t size;
    double *x, *projected; /* [size]: the nonlinear unknowns, and those of the residuals */
    double *trial, *scales, *damping; /* [size] */
    double cells;
    double deviance; /* at `projected` */
    double cost;     /* at the last linearisation */
    double least_gain, most_work;
    bool converged;
} refinement;

static void pack(const odl_modal *modal, double *x) {
    for (size_t s = 0; s < modal->section_count; s++) {
        *x++ = modal->sections[s].damping;
        if (modal->sections[s].states == 2)
            *x++ = modal->sections[s].stiffness;
    }
    for (size_t o = 0; modal->outputs > 1 && o < modal->outputs; o++)
        odl_modal_flatten(modal, modal->c + o * modal->section_count, 1, x + o * modal->states);
}

/* Reads a section's coefficients, and moves them into the limits. */
static odl_section section_at(const refinement *r, size_t index, const double *x) {
    odl_section section = r->runs.modal->sections[index];
    section.damping = x[0];
    section.stiffness = section.states == 2 ? x[1] : 0;
    odl_section_constrain(&section, &r->runs.limits);
    return section;
}

static void unpack(refinement *r, const double *x) {
    odl_modal *modal = r->runs.modal;
    for (size_t s = 0; s < modal->section_count; x += modal->sections[s++].states)
        modal->sections[s] = section_at(r, s, x);
    for (size_t o = 0; modal->outputs > 1 && o < modal->outputs; o++)
        odl_modal_unflatten(modal, x + o * modal->states, modal->c + o * modal->section_count, 1);
}

/* Collects one output's residuals that count. Missing cells are skipped as if they took no time. */
static const odl_residual_series *gather(refinement *r, size_t output) {
    const odl_timeline *t = r->runs.timeline;
    size_t count = 0;
    for (size_t run = 0; run < t->run_count; run++) {
        size_t age = 0;
        for (size_t p = t->starts[run]; p < t->starts[run + 1]; p++) {
            const odl_point *point = &t->points[p];
            if (odl_fold_of(point) == r->runs.held_out) {
                age = 0;
            } else if (point->outputs && !isnan(point->outputs[output])) {
                r->series.values[count] = r->runs.residuals[p * t->outputs + output];
                r->series.ages[count++] = (unsigned char)odl_min(age++, NOISE_ORDER);
            }
        }
    }
    r->series.count = count;
    return &r->series;
}

/* Sets the deviance from the residuals, and the noise too if `refit`. */
static void weigh(refinement *r, bool refit) {
    const odl_modal *modal = r->runs.modal;
    r->deviance = r->cells = 0;
    for (size_t o = 0; o < modal->outputs; o++) {
        const odl_residual_series *series = gather(r, o);
        double variance = 0;
        if (refit)
            modal->noise[o] = odl_noise_fit(series, modal->whitened ? NOISE_ORDER : 0, r->scratch);
        r->deviance += odl_noise_deviance(&modal->noise[o], series, &variance);
        r->cells += (double)series->count;
    }
    if (!(r->cells > 0 && isfinite(r->deviance)))
        r->deviance = INFINITY;
}

static odl_status project(refinement *r, const double *x) {
    if (memcmp(x, r->projected, r->size * sizeof *x) == 0)
        return ODL_OK;
    ODL_TRY(odl_check_stop(NULL));
    odl_copy(r->projected, x, r->size);
    unpack(r, x);
    r->deviance = INFINITY;
    if (odl_normal_project(r->normal))
        weigh(r, false);
    return ODL_OK;
}

static odl_status cost_at(void *context, const double *x, double *cost) {
    refinement *r = context;
    ODL_TRY(project(r, x));
    *cost = exp(r->deviance / r->cells);
    return ODL_OK;
}

/* Steps are damped in units of what changes a section's response by its own size. Scaling by the
 * Jacobian would let a weak mode leap about. A pinned pole's scale is 0. */
static void set_scales(refinement *r) {
    const odl_modal *modal = r->runs.modal;
    const double resolution = r->runs.limits.resolution;
    for (size_t s = 0, state = 0; s < modal->section_count; s++) {
        const odl_pair scales = odl_section_scales(&modal->sections[s], resolution);
        const odl_pair sizes = odl_modal_state_sizes(modal, s, resolution);
        for (size_t i = 0; i < modal->sections[s].states; i++, state++) {
            r->scales[state] = modal->sections[s].pinned ? 0 : scales[i];
            for (size_t c = modal->states + state; c < r->size; c += modal->states)
                r->scales[c] = 1 / sizes[i];
        }
    }
}

static odl_status linearise(void *context, const double *x, double damping, double *cost) {
    refinement *r = context;
    (void)damping;
    *cost = INFINITY; /* which ends the minimisation */
    if (r->converged)
        return ODL_OK;
    ODL_TRY(project(r, x));
    if (!isfinite(r->deviance))
        return ODL_OK;
    weigh(r, true);
    set_scales(r);
    ODL_TRY(odl_check_stop(NULL));
    if (odl_normal_linearise(r->normal))
        *cost = r->cost = exp(r->deviance / r->cells);
    return ODL_OK;
}

/* Shortens the step to keep the poles within their limits. Returns whether it has newly frozen a
 * coefficient that lies on a limit and would cross it. */
static bool keep_within_limits(refinement *r, double *step) {
    const odl_modal *modal = r->runs.modal;
    bool froze = false;
    for (size_t i = 0; i < modal->states; i++)
        r->trial[i] = r->x[i] + (r->damping[i] == FROZEN ? 0 : step[i]);
    for (size_t s = 0, i = 0; s < modal->section_count; s++) {
        const odl_section section = section_at(r, s, r->trial + i);
        for (size_t part = 0; part < section.states; part++, i++) {
            const double allowed = part == 0 ? section.damping : section.stiffness;
            step[i] = allowed - r->x[i];
            if (allowed != r->trial[i] && fabs(step[i]) <= NUDGE * r->scales[i] &&
                r->damping[i] != FROZEN) {
                r->damping[i] = FROZEN;
                froze = true;
            }
        }
    }
    return froze;
}

static double propose(void *context, double damping, double *step) {
    refinement *r = context;
    if (r->converged)
        return 0;
    for (size_t i = 0; i < r->size; i++)
        r->damping[i] = fmin(damping * r->cells / odl_square(r->scales[i]), FROZEN);
    double fall = 0;
    do
        fall = odl_normal_step(r->normal, r->damping, step) / r->cells;
    while (fall > 0 && keep_within_limits(r, step));
    r->converged = fall > 0 && fall < r->least_gain * FUTILE_STEP;
    return r->converged ? 0 : r->cost * fmin(fall, 1);
}

static bool still_gains(void *context, double cost) {
    const refinement *r = context;
    return cost < (1 - r->least_gain) * r->cost && odl_normal_work(r->normal) < r->most_work &&
           !odl_stop_requested();
}

static odl_status create(refinement *r, const odl_timeline *timeline, odl_modal *modal,
                         size_t held_out, odl_arena *arena) {
    if (!modal)
        return ODL_ERROR_MEMORY;
    const size_t points = timeline->point_count, size = odl_nonlinear_count(modal);
    *r = (refinement){
        .runs = {.timeline = timeline,
                 .modal = modal,
                 .limits = odl_timeline_limits(timeline, modal->may_grow),
                 .held_out = held_out,
                 .starts = ODL_NEW(arena, odl_pair, timeline->run_count * modal->section_count),
                 .residuals = ODL_NEW(arena, double, points * modal->outputs)},
        .series = {.values = ODL_NEW(arena, double, points),
                   .ages = ODL_NEW(arena, unsigned char, points)},
        .scratch = ODL_NEW(arena, double, 2 * points),
        .size = size,
        .x = ODL_NEW(arena, double, size),
        .projected = ODL_NEW(arena, double, size),
        .trial = ODL_NEW(arena, double, size),
        .scales = ODL_NEW(arena, double, size),
        .damping = ODL_NEW(arena, double, size)};
    r->normal = odl_normal_create(&r->runs, arena);
    if (arena->failed)
        return ODL_ERROR_MEMORY;
    for (size_t s = 0; s < modal->section_count; s++)
        odl_section_constrain(&modal->sections[s], &r->runs.limits);
    pack(modal, r->x);
    odl_fill(r->projected, NAN, size);
    return project(r, r->x);
}

static odl_status minimise(refinement *r, const odl_effort *effort) {
    const odl_objective objective = {.size = r->size,
                                     .context = r,
                                     .observe = still_gains,
                                     .cost = cost_at,
                                     .linearise = linearise,
                                     .propose = propose};
    if (effort->iterations == 0 || !isfinite(r->deviance))
        return ODL_OK;
    r->most_work = effort->most_work;
    r->least_gain = fmax(effort->least_gain, LEAST_DEVIANCE_GAIN / r->cells);
    /* The first projection was weighted by another model's noise. */
    if (r->runs.modal->whitened || r->runs.modal->outputs > 1) {
        weigh(r, true);
        odl_fill(r->projected, NAN, r->size);
    }
    double damping = FIRST_DAMPING, cost = 0;
    ODL_TRY(odl_levenberg_marquardt(&objective, (odl_stopping){.iterations = effort->iterations},
                                    &damping, r->x, &cost, NULL));
    return project(r, r->x);
}

static double bound_rows(double effective, double rows) {
    return odl_clamp(effective, fmin(rows, FEWEST_EFFECTIVE_ROWS), MOST_EFFECTIVE_ROWS);
}

static void measure(refinement *r, odl_fitted *fitted) {
    odl_modal *modal = fitted->modal;
    const double m = (double)modal->outputs;
    double plain_deviance = 0, whitened_deviance = 0;
    fitted->cells = r->cells;
    fitted->effective_cells = fitted->independent_cells = 0;
    for (size_t o = 0; o < modal->outputs; o++) {
        const odl_residual_series *series = gather(r, o);
        const double count = (double)series->count;
        odl_noise white = odl_white_noise(1),
                  noise = odl_noise_fit(series, NOISE_ORDER, r->scratch);
        plain_deviance += odl_noise_deviance(&white, series, &white.variance);
        whitened_deviance += odl_noise_deviance(&noise, series, &noise.variance) +
                             (double)noise.order * log1p(count);
        modal->noise[o] = modal->whitened ? noise : white;
        fitted->free_run_rms[o] = sqrt(white.variance);
        fitted->innovation_rms[o] = sqrt(noise.variance);
        const double independent =
            bound_rows(count / odl_noise_redundancy(&noise, series->count), count);
        fitted->independent_cells += independent;
        fitted->effective_cells += modal->whitened ? bound_rows(count, count) : independent;
    }
    modal->may_grow = modal->may_grow && odl_modal_growth(modal) > 0;
    fitted->loss = (modal->whitened ? whitened_deviance : plain_deviance) / r->cells;
    fitted->score = whitened_deviance / r->cells +
                    odl_fitted_price(fitted, fmin(r->cells, m * MOST_EFFECTIVE_ROWS));
}

double odl_geometric_mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += log(values[i]);
    return exp(sum / (double)count);
}

double odl_fitted_price(const odl_fitted *fitted, double effective_cells) {
    const odl_modal *modal = fitted->modal;
    const double runs = (double)fitted->timeline->run_count;
    const double parameters = (double)odl_modal_parameters(modal) * log1p(effective_cells);
    const double starts = (double)modal->states * runs * log1p(effective_cells / runs);
    bool suspect = modal->may_grow && modal->inputs > 0 && !modal->filtered;
    for (const odl_onset *onset = modal->onsets; onset < modal->onsets + modal->inputs; onset++)
        suspect |= onset->fed_back && onset->direct && onset->delay == 0;
    return (parameters + starts) / effective_cells + (suspect ? SUSPECT_GAIN : 0);
}

double odl_fitted_gain(const odl_fitted *challenger, const odl_fitted *incumbent) {
    if (!odl_is_fitted(challenger) || !odl_is_fitted(incumbent))
        return odl_is_fitted(challenger) ? INFINITY : -INFINITY;
    const double cells = fmin(challenger->effective_cells, incumbent->effective_cells);
    return incumbent->loss + odl_fitted_price(incumbent, cells) -
           (challenger->loss + odl_fitted_price(challenger, cells));
}

odl_fitted odl_fitted_create(const odl_modal *modal, const odl_timeline *timeline,
                             const char *source, odl_arena *arena) {
    odl_fitted fitted = {.timeline = timeline, .source = source, .loss = INFINITY};
    if (!modal || !timeline)
        return fitted;
    fitted.free_run_rms = ODL_NEW(arena, double, modal->outputs);
    fitted.innovation_rms = ODL_NEW(arena, double, modal->outputs);
    fitted.modal = odl_modal_copy(modal, arena);
    return fitted;
}

odl_status odl_refine(odl_fitted *fitted, const odl_effort *effort) {
    ODL_SCOPED_ARENA(arena);
    refinement r;
    ODL_TRY(create(&r, fitted->timeline, fitted->modal, NO_FOLD, &arena));
    ODL_TRY(minimise(&r, effort));
    fitted->loss = fitted->score = INFINITY;
    if (isfinite(r.deviance))
        measure(&r, fitted);
    fitted->work = odl_normal_work(r.normal);
    return ODL_OK;
}

odl_status odl_free_run_residuals(const odl_fitted *fitted, size_t fold, const odl_effort *effort,
                                  odl_arena *arena, const double **residuals) {
    refinement r;
    ODL_TRY(create(&r, fitted->timeline, odl_modal_copy(fitted->modal, arena), fold, arena));
    ODL_TRY(minimise(&r, effort));
    *residuals = isfinite(r.deviance) ? r.runs.residuals : NULL;
    return ODL_OK;
}
