#include "fit/linear_start.h"

#include "base/error.h"
#include "fit/lead_in.h"
#include "fit/options.h"
#include "fit/poles.h"
#include "fit/tuning.h"

static const double *inputs_of(const odl_scaled *scaled, size_t series, size_t inputs,
                               odl_arena *arena) {
    const size_t rows = scaled->series[series].source->rows;
    double *values = ODL_NEW(arena, double, (rows * inputs));
    for (size_t r = 0; values && r < rows; r++)
        odl_inputs_at(scaled, series, r, values + r * inputs);
    return values;
}

/* The caller checks the arena. */
static odl_linear_problem problem_of(const odl_training *training, odl_row_ranges ranges,
                                     int threads, odl_arena *arena) {
    const odl_fit_options *options = training->options;
    const odl_scaled *scaled = &training->scaled;
    const size_t inputs = training->blank->columns.input_count;
    odl_linear_record *records = ODL_NEW(arena, odl_linear_record, ranges.count);
    for (size_t k = 0; records && k < ranges.count; k++) {
        const odl_row_range range = ranges.items[k];
        const odl_scaled_series *series = &scaled->series[range.series];
        const bool is_same_series = k > 0 && ranges.items[k - 1].series == range.series;
        records[k] =
            (odl_linear_record){series->source->rows,
                                range.first,
                                range.end,
                                series->source->times,
                                series->states,
                                is_same_series ? records[k - 1].inputs
                                               : inputs_of(scaled, range.series, inputs, arena)};
    }
    return (odl_linear_problem){.outputs = scaled->measured,
                                .inputs = inputs,
                                .record_count = ranges.count,
                                .records = records,
                                .hold = training->blank->hold,
                                .interval = training->interval,
                                .threads = threads,
                                .is_one_event = training->has_one_step,
                                .states = options->hidden_states == ODL_CHOOSE
                                              ? 0
                                              : scaled->measured + (size_t)options->hidden_states,
                                .delays = training->given_delays,
                                .direct = options->feedthrough == ODL_CHOOSE ? ODL_DIRECT_CHOOSE
                                          : options->feedthrough             ? ODL_DIRECT_YES
                                                                             : ODL_DIRECT_NO};
}

/* A plant that is still settling can look at rest over a few noisy rows. A free start then fits
 * clearly better with no more states. One that only mimics a response takes more. */
static bool was_settling(const odl_linear_model *loose, const odl_linear_model *rested) {
    bool fits_better = false;
    for (size_t i = 0; loose && loose->states <= rested->states && i < loose->outputs; i++)
        fits_better |= rested->free_run_rms[i] > ODL_NEARLY_NOISE * loose->free_run_rms[i];
    return fits_better;
}

odl_status odl_linear_start_search(const odl_training *training, odl_arena *arena,
                                   odl_linear_result *result, odl_error *error) {
    odl_fit_context *fit = training->fit;
    const odl_linear_problem problem =
        problem_of(training, training->whole, training->options->threads, arena);
    odl_linear_problem longer = problem;
    const bool may_have_rested = odl_add_lead_ins(training, &longer, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_linear_result rested = {0};
    ODL_TRY(odl_linear_identify(&problem, arena, result, error));
    if (may_have_rested)
        ODL_TRY(odl_linear_identify(&longer, arena, &rested, error));
    fit->has_rested = rested.best && !was_settling(result->best, rested.best);
    *result = fit->has_rested ? rested : *result;
    fit->identified = training;
    fit->refined = result->best;
    return ODL_OK;
}

double odl_ringing_rows(const odl_training *training, const odl_linear_model *linear) {
    return linear && training->is_driven ? linear->ringing / training->interval : 0;
}

/* results = factor (by_state z + by_input v + offsets) */
typedef struct affine_map {
    const double *by_state, *by_input, *offsets;
    double factor;
} affine_map;

static void write_map(odl_model *model, size_t call, affine_map map) {
    const odl_graph *graph = &model->graph;
    const odl_parameter_block *matrix = odl_graph_block(graph, call, ODL_LINEAR_WEIGHTS),
                              *biases = odl_graph_block(graph, call, ODL_RESULT_BIASES);
    for (size_t r = 0; r < matrix->rows; r++) {
        for (size_t c = 0; c < matrix->columns; c++) {
            const odl_node argument = graph->nodes[graph->calls[call].arguments.nodes[c]];
            model->parameters[odl_block_at(matrix, r, c)] =
                map.factor * (argument.op == ODL_OP_STATE
                                  ? map.by_state[r * graph->states + argument.a]
                                  : map.by_input[r * graph->inputs + argument.a]);
        }
        model->parameters[odl_block_at(biases, r, 0)] = map.factor * map.offsets[r];
    }
}

static void write_realisation(const odl_linear_realisation *realisation, odl_candidate *candidate) {
    const odl_linear_model *linear = &realisation->model;
    odl_model *model = candidate->model;
    write_map(model, ODL_SLOPE_CALL,
              (affine_map){linear->a, linear->b, linear->state_offset, model->time_scale});
    if (model->outputs.count > 0)
        write_map(model, ODL_OUTPUT_CALL,
                  (affine_map){linear->c, linear->d, linear->output_offset, 1});
    odl_model_set_parameters(model, model->parameters);
    odl_copy(candidate->posterior.centres, model->parameters, model->graph.parameters);
    for (size_t s = 0; s < candidate->scaled.count; s++)
        odl_copy(odl_state_estimate(candidate, s, 0), realisation->states[s],
                 candidate->scaled.series[s].source->rows * linear->states);
}

odl_status odl_linear_start_candidate(const odl_training *training, const odl_linear_model *linear,
                                      odl_row_ranges refit, int threads, odl_candidate *candidate,
                                      odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_linear_problem all = problem_of(training, training->whole, threads, &arena);
    odl_linear_problem some = problem_of(training, refit, threads, &arena);
    if (training->fit->has_rested)
        (void)odl_add_lead_ins(training, &some, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_linear_model refitted = *linear;
    odl_linear_realisation realisation;
    if (refit.count > 0 &&
        (odl_rows_in(refit) < training->scaled.rows || training != training->fit->identified ||
         linear != training->fit->refined))
        ODL_TRY(odl_linear_refit(&some, linear, &arena, &refitted, error));
    ODL_TRY(odl_linear_realise(&all, &refitted, &arena, &realisation, error));
    const odl_architecture architecture = {
        .states = linear->states,
        .network = {.activation = odl_options_network(training->options).activation,
                    .precision = training->options->network.precision},
        .mixes_outputs = !realisation.outputs_are_states,
        .feedthrough = linear->direct};
    ODL_TRY(odl_candidate_create(training, &architecture, refitted.delays, candidate, error));
    write_realisation(&realisation, candidate);
    double logarithms = 0;
    for (size_t i = 0; i < linear->outputs; i++) {
        candidate->model->records[i].noise = refitted.free_run_rms[i];
        logarithms += log(refitted.free_run_rms[i] + ODL_LEAST_ERROR);
    }
    candidate->history.misfit = exp(logarithms / (double)linear->outputs);
    candidate->history.is_exact = true;
    const odl_model *model = candidate->model;
    odl_poles poles = {0};
    ODL_TRY(odl_poles_of(&model->graph, model->parameters, &poles, error));
    if (linear->unstable && poles.growth > 0)
        candidate->history.longest_run = ODL_GROWTH_IN_A_RUN * model->time_scale / poles.growth;
    return ODL_OK;
}

odl_status odl_candidate_limit_step(odl_candidate *candidate, double reach, odl_error *error) {
    odl_solver *solver = &candidate->model->solver;
    const double interval = candidate->training->interval;
    const odl_model *model = candidate->model;
    odl_poles poles = {0};
    ODL_TRY(odl_poles_of(&model->graph, model->parameters, &poles, error));
    if (!candidate->training->options->solver.method && solver->step > 0)
        solver->step =
            fmin(solver->step,
                 interval / odl_clamp(ceil(interval * poles.fastest / model->time_scale / reach), 1,
                                      ODL_MOST_STEPS_FOR_POLES));
    return ODL_OK;
}
