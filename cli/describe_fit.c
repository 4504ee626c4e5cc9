#include "describe_fit.h"

#include "describe.h"
#include "print.h"
#include "progress.h"

#include <math.h>

enum { PRINTED_OUTLIERS = 5 };

void describe_grade(invocation *call, const odl_fit_summary *summary) {
    const char *grade = odl_grade_names()[summary->grade];
    print_row(call, "quality", "%c%s. %s", g_ascii_toupper(*grade), grade + 1, summary->assessment);
    put(call->result, "grade", json_string(grade));
    put(call->result, "assessment", text_json(summary->assessment));
}

static void describe_search(invocation *call, const odl_fit_summary *summary) {
    print_row(call, "training", "%zu of %s reached the optimum, in %s; log likelihood %.6g%s",
              summary->agreeing_starts, counted(summary->candidates, "start"),
              counted(summary->iterations, "iteration"), summary->log_likelihood,
              summary->weight_decay > 0 ? format_text("; weight decay %.2g", summary->weight_decay)
                                        : "");
    put(call->result, "starts", count_json(summary->candidates));
    put(call->result, "agreeing_starts", count_json(summary->agreeing_starts));
    put(call->result, "log_likelihood", number_json(summary->log_likelihood));
    put(call->result, "warning", text_json(summary->warning[0] ? summary->warning : NULL));
}

static void describe_training(invocation *call, const odl_fit_summary *summary) {
    const char *optimizer = odl_optimizer_names()[summary->optimizer];
    if (summary->agreeing_starts > 0)
        describe_search(call, summary);
    else
        print_row(call, "training", "%s of %s over %s; windows of %s; weight decay %.2g",
                  counted(summary->iterations, "iteration"), optimizer,
                  counted(summary->candidates, "candidate"), counted(summary->window, "row"),
                  summary->weight_decay);
    put(call->result, "optimizer", json_string(optimizer));
    put(call->result, "iterations", count_json(summary->iterations));
    put(call->result, "candidates", count_json(summary->candidates));
    put(call->result, "window", count_json(summary->window));
    put(call->result, "weight_decay", number_json(summary->weight_decay));
    put(call->result, "stopped", json_boolean(summary->stopped || was_interrupted()));
    put(call->result, "has_skill", json_boolean(summary->has_skill));
}

static const char *clause(double error, const char *what) {
    return isnan(error) ? "" : format_text(", %s %s", measured(error), what);
}

static const char *errors_text(const odl_fit_summary *summary, size_t column) {
    static const char *const reasons[] = {[ODL_NO_SKILL] = "no skill",
                                          [ODL_CONSTANT] = "never changes",
                                          [ODL_COUNTER] = "counts the rows"};
    const odl_column_quality *quality = &summary->quality[column];
    const double held_out = summary->held_out_rmse[column];
    if (quality->skill >= ODL_NO_SKILL && isnan(quality->noise))
        return format_text("%s, so the model holds it where it starts", reasons[quality->skill]);
    return format_text("%s in training%s%s%s%s", measured(summary->training_rmse[column]),
                       clause(held_out, "held out"),
                       isnan(quality->linear_rmse) || quality->linear_rmse == held_out
                           ? ""
                           : format_text(" (%s if linear)", measured(quality->linear_rmse)),
                       clause(summary->test_rmse[column], "on the test rows"),
                       quality->skill == ODL_NO_SKILL ? "; no skill" : "");
}

static void describe_errors(invocation *call, const odl_columns *columns,
                            const odl_fit_summary *summary) {
    json_t *qualities = json_object();
    for (size_t s = 0; s < columns->state_count; s++) {
        const odl_column_quality *quality = &summary->quality[s];
        print_row(call, s == 0 ? "RMSE" : "", "%s: %s", columns->states[s],
                  errors_text(summary, s));
        put(qualities, columns->states[s],
            json_pack("{ss so so so so so}", "skill", odl_skill_names()[quality->skill],
                      "worst_rmse", number_json(quality->worst_rmse), "linear_rmse",
                      number_json(quality->linear_rmse), "baseline_rmse",
                      number_json(quality->baseline_rmse), "noise", number_json(quality->noise),
                      "rows_per_reading", count_json(quality->rows_per_reading)));
    }
    for (size_t s = 0; s < columns->state_count; s++)
        if (summary->quality[s].rows_per_reading > 1)
            print_row(call, "repeats",
                      "%s holds each reading for %zu rows, and only the first counts",
                      columns->states[s], summary->quality[s].rows_per_reading);
    put(call->result, "training_rmse", by_state_json(columns, summary->training_rmse));
    put(call->result, "held_out_rmse", by_state_json(columns, summary->held_out_rmse));
    put(call->result, "test_rmse", by_state_json(columns, summary->test_rmse));
    put(call->result, "quality", qualities);
}

static odl_status describe_outliers(invocation *call, const odl_table *table,
                                    const odl_fit_summary *summary, odl_error *error) {
    const odl_columns columns = odl_data_describe(odl_table_data(table)).columns;
    const size_t count = MIN(summary->outlier_count, ODL_LISTED_OUTLIERS);
    size_t places[ODL_LISTED_OUTLIERS];
    odl_table_line lines[ODL_LISTED_OUTLIERS];
    for (size_t k = 0; k < count; k++)
        places[k] = summary->outliers[k].place;
    TRY(odl_table_lines(table, places, count, lines, error));
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++) {
        const size_t rows = summary->outliers[k].rows;
        const char *name = odl_column_name(&columns, summary->outliers[k].column),
                   *file = call->operands[lines[k].source];
        const double value = summary->outliers[k].value;
        if (k < PRINTED_OUTLIERS)
            print_row(call, k == 0 ? "set aside" : "", "%s = %.10g in %s, line %zu%s", name, value,
                      file, lines[k].line, rows > 1 ? format_text(", for %zu rows", rows) : "");
        (void)json_array_append_new(
            list, json_pack("{so so so so so}", "column", text_json(name), "value",
                            number_json(value), "file", text_json(file), "line",
                            count_json(lines[k].line), "rows", count_json(rows)));
    }
    if (count > PRINTED_OUTLIERS)
        print_row(call, "", "and %zu more", summary->outlier_count - PRINTED_OUTLIERS);
    put(call->result, "outlier_count", count_json(summary->outlier_count));
    put(call->result, "outliers", list);
    return ODL_OK;
}

static json_t *trace_json(const odl_fit_summary *summary) {
    json_t *list = json_array();
    for (const odl_trace_line *line = summary->trace; line < summary->trace + summary->trace_count;
         line++)
        (void)json_array_append_new(
            list,
            json_pack("{ss ss so so so so so sb sb so so so so}", "move", line->move, "outcome",
                      line->outcome, "order", count_json(line->order), "width",
                      count_json(line->width), "degree", count_json(line->degree), "output_width",
                      count_json(line->output_width), "window", count_json(line->window),
                      "feedthrough", line->feedthrough, "logarithmic", line->logarithmic,
                      "longest_delay", number_json(line->longest_delay), "weight_decay",
                      number_json(line->weight_decay), "misfit", number_json(line->misfit), "score",
                      number_json(line->score)));
    return list;
}

odl_status describe_summary(invocation *call, const odl_table *table,
                            const odl_fit_summary *summary, odl_error *error) {
    const odl_columns columns = odl_data_describe(odl_table_data(table)).columns;
    describe_training(call, summary);
    describe_errors(call, &columns, summary);
    if (summary->outage_count > 0)
        print_row(call, "outages",
                  "%zu, where rows or an input's values are missing or set aside; runs start anew "
                  "after each",
                  summary->outage_count);
    put(call->result, "outage_count", count_json(summary->outage_count));
    put(call->result, "trace", trace_json(summary));
    return describe_outliers(call, table, summary, error);
}
