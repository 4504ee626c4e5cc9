#include "report/trials.h"

#include "report/report.h"
#include "report/state_plots.h"

#include <glib.h>

/* Room for `count` numbers. Without it the page fails, and the caller draws nothing. */
static double *numbers(odl_page *page, odl_arena *arena, size_t count) {
    double *values = ODL_NEW(arena, double, count);
    page->html.failed |= !values;
    return values;
}

/* A run that failed is drawn off the scale. */
static double drawn(const odl_trial *trial, double difference) {
    const bool failed = trial->status == ODL_TRIAL_FAILED || trial->status == ODL_TRIAL_UNSTABLE;
    return failed && isnan(difference) ? INFINITY : difference;
}

static odl_plot_layer rule(odl_mark mark, const char *label, const double *at) {
    const bool upright = mark == ODL_X_RULES;
    return (odl_plot_layer){.mark = mark,
                            .colour = ODL_BLACK,
                            .label = label,
                            .count = 1,
                            .x = upright ? at : NULL,
                            .y = upright ? NULL : at};
}

static odl_plot_layer points(odl_mark mark, odl_colour colour, const char *label, size_t count,
                             const double *x, const double *y) {
    return (odl_plot_layer){
        .mark = mark, .colour = colour, .label = label, .count = count, .x = x, .y = y};
}

static const double *setting_of(const odl_solver *solver) {
    return solver->step > 0 ? &solver->step : &solver->rtol;
}

enum { STEP_LAYERS = 4 };

/* `cells` has room for [3][step_count]. */
static odl_plot step_plot(const odl_audit *audit, double *cells,
                          odl_plot_layer layers[STEP_LAYERS]) {
    const size_t count = audit->step_count;
    double *x = cells, *from_truth = x + count, *from_reference = from_truth + count;
    for (size_t i = 0; i < count; i++) {
        const odl_trial *trial = &audit->steps[i];
        x[i] = *setting_of(&trial->solver);
        from_truth[i] = drawn(trial, audit->has_data ? trial->from_data : trial->from_own);
        from_reference[i] = drawn(trial, trial->from_reference);
    }
    const bool fixed = audit->own.solver.step > 0;
    layers[0] =
        points(ODL_LINE_AND_DOTS, ODL_VERMILION, "from converged", count, x, from_reference);
    layers[1] = points(ODL_LINE_AND_DOTS, audit->has_data ? ODL_BLACK : ODL_BLUE,
                       audit->has_data ? "from data" : "from own solver", count, x, from_truth);
    layers[2] = rule(ODL_Y_RULES, "tolerance", &audit->tolerance);
    layers[3] = rule(ODL_X_RULES, fixed ? "own step" : "own rtol", setting_of(&audit->own.solver));
    return (odl_plot){.x = {.name = fixed ? "step" : "rtol", .log = true},
                      .y = {.name = "RMS difference / spread", .log = true},
                      .layers = layers,
                      .layer_count = STEP_LAYERS};
}

void odl_draw_steps(odl_page *page, const odl_audit *const *audits, const char *const *titles,
                    size_t count) {
    ODL_SCOPED_ARENA(arena);
    odl_plot_layer layers[2][STEP_LAYERS];
    odl_plot plots[2];
    odl_label names[2];
    for (size_t a = 0; a < count; a++) {
        double *cells = numbers(page, &arena, 3 * audits[a]->step_count);
        if (!cells || audits[a]->step_count == 0)
            return;
        plots[a] = step_plot(audits[a], cells, layers[a]);
        plots[a].title = titles ? titles[a] : NULL;
        plots[a].width = count > 1 ? ODL_HALF_WIDTH : 620;
        plots[a].height = 360;
        g_snprintf(names[a].text, sizeof names[a].text, "%s of %s", plots[a].x.name,
                   audits[a]->own.solver.method);
        plots[a].x.name = names[a].text;
    }
    odl_share_axis(plots, count, true);
    odl_page_section(page, "Error against step");
    for (size_t a = 0; a < count; a++)
        odl_page_plot(page, &plots[a], NULL);
    odl_page_caption(page, "The error of a true ODE levels off as the step shrinks. A model that "
                           "has learnt to cancel its solver's error has a sharp dip where it was "
                           "trained. A triangle at the top is a run that failed, and one at the "
                           "bottom is zero.");
}

static void add_method_table(odl_page *page, const odl_audit *audit) {
    odl_page_table(page, (const char *[]){"Solver", "Outcome", "From data", "From converged",
                                          "From own solver", "Field evaluations", NULL});
    for (const odl_trial *t = audit->methods; t < audit->methods + audit->method_count; t++) {
        odl_page_cell(page, "%s", odl_solver_label(&t->solver).text);
        odl_page_cell(page, "%s", odl_trial_status_names()[t->status]);
        odl_page_number_cell(page, t->from_data);
        odl_page_number_cell(page, t->from_reference);
        odl_page_number_cell(page, t->from_own);
        odl_page_cell(page, isnan(t->cost) ? "–" : "%.0f", t->cost);
    }
    odl_page_caption(page, "A method agrees if its run is within the tolerance of the run under "
                           "the model's own solver. An unstable one amplifies what the field does "
                           "not, which is no fault of the model's.");
}

void odl_draw_methods(odl_page *page, const odl_audit *audit) {
    ODL_SCOPED_ARENA(arena);
    const size_t count = audit->method_count;
    const char **names = ODL_NEW(&arena, const char *, count);
    double *rows = numbers(page, &arena, 3 * count);
    page->html.failed |= !names;
    if (!names || !rows || count == 0)
        return;
    double *from_own = rows + count, *from_data = from_own + count;
    for (size_t i = 0; i < count; i++) {
        names[i] = audit->methods[i].solver.method;
        rows[i] = (double)i;
        from_own[i] = drawn(&audit->methods[i], audit->methods[i].from_own);
        from_data[i] = audit->methods[i].from_data;
    }
    const odl_plot_layer layers[] = {
        points(ODL_DOTS, ODL_BLUE, "from own solver", count, from_own, rows),
        rule(ODL_X_RULES, "tolerance", &audit->tolerance),
        points(ODL_RINGS, ODL_BLACK, "from data", count, from_data, rows)};
    const odl_plot plot = {.width = 620,
                           .height = 80 + 17 * (double)count,
                           .x = {.name = "RMS difference / spread", .log = true},
                           .y = {.categories = names, .category_count = count},
                           .layers = layers,
                           .layer_count = ODL_COUNT(layers)};
    odl_page_section(page, "Error under each method");
    odl_page_plot(page, &plot, NULL);
    odl_page_caption(page,
                     "A triangle on the right is a run that failed, and one on the left is zero.");
    add_method_table(page, audit);
}

/* The outlines, each closed and followed by a NaN. */
static odl_plot_layer region_of(odl_page *page, const odl_spectrum *spectrum, odl_arena *arena) {
    size_t count = 0;
    for (size_t o = 0; o < spectrum->outline_count; o++)
        count += spectrum->outlines[o].count + 1;
    double *x = numbers(page, arena, count), *y = numbers(page, arena, count);
    if (!x || !y)
        return (odl_plot_layer){0};
    for (size_t o = 0, at = 0; o < spectrum->outline_count; o++) {
        const odl_outline *outline = &spectrum->outlines[o];
        for (size_t i = 0; i <= outline->count; i++, at++) {
            x[at] = i < outline->count ? outline->points[i].re : NAN;
            y[at] = i < outline->count ? outline->points[i].im : NAN;
        }
    }
    return points(ODL_REGION, ODL_BLUE, "stability region", count, x, y);
}

static odl_plot_layer modes_of(odl_page *page, const odl_spectrum *spectrum, bool unstable,
                               odl_arena *arena) {
    double *x = numbers(page, arena, spectrum->mode_count);
    double *y = numbers(page, arena, spectrum->mode_count);
    size_t count = 0;
    for (size_t i = 0; x && y && i < spectrum->mode_count; i++) {
        if (spectrum->modes[i].unstable != unstable)
            continue;
        x[count] = spectrum->modes[i].z.re;
        y[count++] = spectrum->modes[i].z.im;
    }
    const char *label = unstable ? "unstable" : "eigenvalue";
    return points(ODL_DOTS, unstable ? ODL_VERMILION : ODL_BLACK, label, count, x, y);
}

void odl_draw_spectrum(odl_page *page, const odl_audit *audit) {
    ODL_SCOPED_ARENA(arena);
    const odl_spectrum *spectrum = &audit->spectrum;
    if (spectrum->mode_count == 0)
        return;
    const double zero = 0;
    const odl_plot_layer layers[] = {
        region_of(page, spectrum, &arena), rule(ODL_X_RULES, NULL, &zero),
        modes_of(page, spectrum, false, &arena), modes_of(page, spectrum, true, &arena)};
    /* The frame takes the window's shape, so that a disc looks round. */
    const double shape =
        (spectrum->high.im - spectrum->low.im) / (spectrum->high.re - spectrum->low.re);
    const double across = odl_clamp(440 / shape, 250, 400), margins = 80;
    odl_plot plot = {.width = round(across + margins),
                     .height = round(71 + odl_clamp(across * shape, 200, 520)),
                     .x = {.name = "Re hλ", .low = spectrum->low.re, .high = spectrum->high.re},
                     .y = {.name = "Im hλ", .low = spectrum->low.im, .high = spectrum->high.im},
                     .layers = layers,
                     .layer_count = ODL_COUNT(layers)};
    odl_page_section(page, "Stability");
    odl_page_plot(page, &plot, NULL);
    /* The eigenvalues are often a speck beside the region, so a second plot closes in on them. */
    const odl_plot modes = {.layers = layers + 1, .layer_count = ODL_COUNT(layers) - 1};
    const odl_scale re = odl_plot_scale(&modes, &modes.x), im = odl_plot_scale(&modes, &modes.y);
    plot.title = "Detail";
    plot.width = ODL_FULL_WIDTH - plot.width;
    plot.x = (odl_axis){
        .name = plot.x.name, .low = fmax(re.low, plot.x.low), .high = fmin(re.high, plot.x.high)};
    plot.y = (odl_axis){
        .name = plot.y.name, .low = fmax(im.low, plot.y.low), .high = fmin(im.high, plot.y.high)};
    odl_page_plot(page, &plot, NULL);
    odl_page_caption(page,
                     "Eigenvalues λ of the field's Jacobian along the runs, times the %s h = %s, "
                     "against the stability region of %s. Those right of the dotted line grow in "
                     "the field itself. Of %zu, the method makes %zu grow that should decay.",
                     audit->own.solver.step > 0 ? "step" : "mean step",
                     odl_number_label(spectrum->step).text, audit->own.solver.method,
                     spectrum->mode_count, spectrum->unstable_count);
}
