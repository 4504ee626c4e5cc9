#include "report/equations.h"

#include "base/error.h"
#include "equations/mistakes.h"
#include "model/of_equations.h"
#include "model/probe.h"
#include "report/report.h"

enum { MOST_POINTS = 600, CURVE_POINTS = 120, MOST_DRAWN_ARGUMENTS = 6 };

odl_status odl_report_equations(odl_page *page, const odl_model *model, odl_error *error) {
    if (!model->equations)
        return ODL_OK;
    ODL_SCOPED_ARENA(arena);
    const size_t count = odl_estimate_count(model->equations);
    odl_estimate *estimates = ODL_NEW(&arena, odl_estimate, count);
    if (!estimates)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_model_estimates(model, estimates, error));
    odl_page_section(page, "Equations");
    odl_page_listing(page, model->equations->text);
    if (count > 0)
        odl_page_table(page, (const char *[]){"Estimate", "Fitted value", "Standard error",
                                              "95% interval", "Status", NULL});
    for (size_t k = 0; k < odl_min(count, ODL_MOST_TABLE_ROWS); k++) {
        const odl_estimate *e = &estimates[k];
        odl_page_cell(page, "%s", e->name);
        odl_page_cell(page, "%.6g", e->value);
        odl_page_number_cell(page, e->se);
        if (isnan(e->low))
            odl_page_number_cell(page, NAN);
        else
            odl_page_cell(page, "%.5g to %.5g", e->low, e->high);
        odl_page_cell(page, "%s%s%s%s", odl_estimate_status_names()[e->status],
                      *e->combination ? ": " : "", e->combination,
                      *e->combination ? " fit as well" : "");
    }
    return ODL_OK;
}

void odl_report_shifts(odl_page *page, const odl_audit *audit) {
    if (audit->estimate_count == 0)
        return;
    odl_page_table(page, (const char *[]){"Estimate", "As fitted", "Under a converged solver",
                                          "Shift, in standard errors", NULL});
    for (size_t k = 0; k < odl_min(audit->estimate_count, ODL_MOST_TABLE_ROWS); k++) {
        odl_page_cell(page, "%s", audit->estimates[k].name);
        odl_page_cell(page, "%.6g", audit->estimates[k].value);
        odl_page_cell(page, "%.6g", audit->estimates[k].converged);
        odl_page_number_cell(page, audit->estimates[k].shift);
    }
}

/* One net(...), in the units of the equations. */
typedef struct drawn_net {
    const odl_equations *equations;
    const odl_net *net;
    const double *centres, *spreads; /* [arguments] */
    double result;
    odl_probe alone; /* whose states are the scaled arguments */

    size_t points;
    double *arguments; /* [arguments][MOST_POINTS]: along the run */
    double *values;    /* [points] */
    double *medians;   /* [arguments] */
} drawn_net;

static double value_at_probe(const drawn_net *d) {
    odl_probe_evaluate(&d->alone, NULL);
    return d->result * d->alone.results[0];
}

static void add_point(drawn_net *d, const odl_probe *along, const odl_trajectory *trajectory,
                      size_t row) {
    const odl_signal *signal = trajectory->signal;
    const double time = trajectory->times[row];
    const size_t n = along->field->states, count = d->net->argument_count;
    odl_copy(along->states, trajectory->states + row * n, n);
    for (size_t i = 0; signal && i < signal->inputs; i++)
        along->inputs[i] = odl_signal_value(signal, odl_signal_piece_at(signal, time), i, time);
    odl_probe_evaluate(along, NULL);
    if (!odl_all_finite(along->results, count))
        return;
    odl_copy(d->alone.states, along->results, count);
    for (size_t a = 0; a < count; a++)
        d->arguments[a * MOST_POINTS + d->points] =
            d->centres[a] + d->spreads[a] * along->results[a];
    d->values[d->points++] = value_at_probe(d);
}

static odl_status follow_run(const odl_run *run, size_t net, odl_arena *arena, drawn_net *d,
                             odl_error *error) {
    const odl_model *model = run->model;
    const odl_call *call = &model->graph.calls[odl_call_of_net(&model->graph, net)];
    const odl_nominals nominal = odl_model_nominal(model);
    const odl_net *written = &model->equations->nets.items[net];
    odl_graph graph = {.states = written->argument_count};
    odl_function result = {.count = 1};
    ODL_TRY(odl_graph_network(&graph, "", &call->network, odl_graph_variables(&graph, arena),
                              &result, arena, error));
    *d = (drawn_net){
        model->equations,
        written,
        nominal.centres + written->first_argument,
        nominal.spreads + written->first_argument,
        nominal.results[net],
        odl_probe_create(&graph, result, model->parameters + call->first_parameter, arena),
        0,
        ODL_NEW(arena, double, (graph.states * MOST_POINTS)),
        ODL_NEW(arena, double, MOST_POINTS),
        ODL_NEW(arena, double, graph.states)};
    const odl_probe along =
        odl_probe_create(&model->graph, call->arguments, model->parameters, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t stride = odl_divide_up(run->rows, MOST_POINTS);
    for (size_t k = 0, seen = 0; k < run->count; k++)
        for (size_t row = 0; row < run->trajectories[k].reached; row++)
            if (seen++ % stride == 0)
                add_point(d, &along, &run->trajectories[k], row);
    for (size_t a = 0; d->points > 0 && a < graph.states; a++) {
        double sorted[MOST_POINTS];
        odl_copy(sorted, d->arguments + a * MOST_POINTS, d->points);
        d->medians[a] = odl_quantile(sorted, d->points, 0.5);
    }
    return ODL_OK;
}

static odl_label written_as(const drawn_net *d, odl_span span) {
    g_autofree char *text = g_strndup(d->equations->text + span.at, span.end - span.at);
    return odl_fitted_label(text, ODL_THIRD_WIDTH);
}

static void draw_argument(odl_page *page, const drawn_net *d, size_t argument) {
    const size_t count = d->net->argument_count;
    const double *along = d->arguments + argument * MOST_POINTS;
    double low = INFINITY, high = -INFINITY, x[CURVE_POINTS], y[CURVE_POINTS];
    for (size_t k = 0; k < d->points; k++) {
        low = fmin(low, along[k]);
        high = fmax(high, along[k]);
    }
    for (size_t k = 0; k < CURVE_POINTS; k++) {
        x[k] = low + (high - low) * (double)k / (CURVE_POINTS - 1);
        for (size_t a = 0; a < count; a++)
            d->alone.states[a] =
                ((a == argument ? x[k] : d->medians[a]) - d->centres[a]) / d->spreads[a];
        y[k] = value_at_probe(d);
    }
    const odl_plot_layer layers[] = {
        {ODL_DOTS, ODL_GREY, "along the runs", d->points, along, d->values, NULL, NULL, false},
        {ODL_LINE, ODL_BLUE, count > 1 ? "the others at their medians" : "learnt", CURVE_POINTS, x,
         y, NULL, NULL, false}};
    const odl_label name = written_as(d, d->net->text),
                    across = written_as(
                        d, d->equations->arguments.items[d->net->first_argument + argument]);
    g_autofree char *title =
        odl_words("%s, in line %zu", name.text, odl_place_of(d->equations, d->net->text.at).line);
    const odl_plot plot = {.title = title,
                           .height = 290,
                           .x = {.name = across.text},
                           .layers = layers,
                           .layer_count = ODL_COUNT(layers)};
    odl_page_plot(page, &plot, NULL);
}

odl_status odl_draw_networks(odl_page *page, const odl_run *run, odl_error *error) {
    const odl_equations *equations = run->model->equations;
    if (!equations || equations->nets.count == 0)
        return ODL_OK;
    odl_page_section(page, "What the networks have learnt");
    for (size_t net = 0; net < equations->nets.count; net++) {
        ODL_SCOPED_ARENA(arena);
        drawn_net d;
        ODL_TRY(follow_run(run, net, &arena, &d, error));
        for (size_t a = 0; d.points > 0 && a < odl_min(d.net->argument_count, MOST_DRAWN_ARGUMENTS);
             a++)
            draw_argument(page, &d, a);
    }
    odl_page_caption(page, "A network is known only near its dots. A term that it could also stand "
                           "for, such as a straight line, is shared between the two at will.");
    return ODL_OK;
}
