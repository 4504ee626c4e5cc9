#include "base/error.h"
#include "report/diagnostics.h"

#include <glib.h>

enum { MOST_LAGS = 40, FEWEST_LAGS = 3, ROWS_PER_LAG = 5, MOST_ROWS = 50000, MOST_OUTPUTS = 3 };

/* A column over the scored rows, less its mean. NaN parts the segments, by more than any lag. */
typedef struct sequence {
    size_t count;
    double *values;
} sequence;

/* `column` counts the outputs, whose residuals it gives, and then the inputs. */
static sequence sequence_of(const odl_dense_run *dense, size_t column, size_t lags,
                            odl_arena *arena) {
    const odl_run *run = &dense->run;
    const size_t outputs = dense->scaled.measured, inputs = run->model->columns.input_count;
    sequence s = {0, ODL_NEW(arena, double, (MOST_ROWS + lags))};
    double sum = 0, count = 0;
    for (size_t k = 0; s.values && k < run->count && s.count < MOST_ROWS; k++) {
        const odl_segment *segment = &run->segments[k];
        const odl_series *series = dense->scaled.series[segment->rows.series].source;
        for (size_t row = segment->scored; row < segment->rows.end && s.count < MOST_ROWS; row++) {
            const double value = column < outputs ? odl_dense_run_error(dense, k, row, column)
                                                  : series->inputs[row * inputs + column - outputs];
            s.values[s.count++] = isfinite(value) ? value : NAN;
            sum += isfinite(value) ? value : 0;
            count += isfinite(value) ? 1 : 0;
        }
        if (dense->is_ahead && k + 1 < run->count && odl_first_own_row(run, k + 1) > 0)
            continue;
        odl_fill(s.values + s.count, NAN, lags);
        s.count += lags;
    }
    for (size_t k = 0; k < s.count; k++)
        s.values[k] -= sum / count;
    return s;
}

/* The sum of later[k] earlier[k - lag], and through `pairs` the number of its terms. */
static double lagged_sum(sequence later, sequence earlier, size_t lag, double *pairs) {
    double sum = 0;
    *pairs = 0;
    for (size_t k = lag; k < later.count; k++) {
        const double product = later.values[k] * earlier.values[k - lag];
        sum += isnan(product) ? 0 : product;
        *pairs += isnan(product) ? 0 : 1;
    }
    return sum;
}

static void draw_correlation(odl_page *page, sequence later, sequence earlier, size_t lags,
                             const char *title, double width) {
    double x[MOST_LAGS + 1], y[MOST_LAGS + 1], cells = 0, pairs = 0;
    const double scale =
        sqrt(lagged_sum(later, later, 0, &cells) * lagged_sum(earlier, earlier, 0, &pairs));
    for (size_t lag = 0; lag <= lags; lag++) {
        x[lag] = (double)lag;
        y[lag] = lagged_sum(later, earlier, lag, &pairs) / scale;
    }
    const double band[] = {-2 / sqrt(cells), 2 / sqrt(cells)};
    const odl_plot_layer layers[] = {
        {.mark = ODL_Y_RULES, .colour = ODL_BLACK, .count = 2, .x = band, .y = band},
        {.mark = ODL_LINE_AND_DOTS, .colour = ODL_BLUE, .count = lags + 1, .x = x, .y = y}};
    const odl_plot plot = {.title = title,
                           .width = width,
                           .height = 215,
                           .x = {.name = "lag, in rows"},
                           .y = {.name = "correlation"},
                           .layers = layers,
                           .layer_count = ODL_COUNT(layers)};
    odl_page_plot(page, &plot, NULL);
}

odl_status odl_draw_correlations(odl_page *page, const odl_dense_run *dense, const odl_data *data,
                                 const odl_shown *shown, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_columns *columns = &data->info.columns;
    const size_t lags = odl_min(MOST_LAGS, data->info.rows / dense->run.count / ROWS_PER_LAG),
                 inputs = odl_min(columns->input_count, 2);
    const size_t outputs = odl_min(shown->measured, MOST_OUTPUTS);
    const double width = ODL_FULL_WIDTH / (double)(inputs > 0 ? 1 + inputs : odl_max(outputs, 2));
    if (lags < FEWEST_LAGS)
        return ODL_OK;
    odl_page_section(page, "What is left in the errors");
    for (size_t c = 0; c < outputs; c++) {
        const sequence residuals = sequence_of(dense, shown->states[c], lags, &arena);
        g_autofree char *own = odl_words("error of %s, with itself", shown->names[c]);
        draw_correlation(page, residuals, residuals, lags, own, width);
        for (size_t i = 0; i < inputs && !arena.failed; i++) {
            g_autofree char *title =
                odl_words("error of %s, with earlier %s", shown->names[c], columns->inputs[i]);
            const sequence input = sequence_of(dense, columns->state_count + i, lags, &arena);
            if (!arena.failed)
                draw_correlation(page, residuals, input, lags, title, width);
        }
    }
    odl_page_caption(page,
                     "White noise would stay between the two lines at 19 lags in 20, apart from "
                     "the first point of an error with itself. A slow decay shows a disturbance, "
                     "or dynamics that the model lacks.%s",
                     inputs > 0 ? " Correlation with an input shows an effect of it that the model "
                                  "has missed, or feedback."
                                : "");
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
