/* Audit, repair and their reports, for each kind of model that a fit can give. */
#include "base/numbers.h"
#include "base/random.h"
#include "estimate/start.h"
#include "model/architecture.h"
#include "predict/gap.h"
#include "support/check.h"
#include "support/known_models.h"

enum { OUTPUTS = 3, ROWS = 200, CELLS = ROWS * OUTPUTS };
static const double STEP = 0.25;

typedef struct kind {
    odl_architecture architecture;
    double delay;
    bool logarithmic;
} kind;

static double stairs(size_t row) {
    return 2 + sin(floor((double)row / 5));
}

static double oscillators_at(size_t row, size_t column, double coupling) {
    if (row / 2 != column / 2)
        return coupling;
    return row == column ? -0.5 : row < column ? 1 : -1;
}

/* Damped oscillators, with small random numbers wherever else there is a parameter. */
static void set_parameters(odl_model *model) {
    odl_random random = odl_random_seeded(1, 0);
    for (size_t b = 0; b < model->graph.block_count; b++) {
        const odl_parameter_block *block = &model->graph.blocks[b];
        const bool is_a =
            block == odl_graph_block(&model->graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
        for (size_t r = 0; r < block->rows; r++) {
            for (size_t c = 0; c < block->columns; c++) {
                double value = 0.3 * odl_random_normal(&random);
                if (is_a && c < block->rows)
                    value = oscillators_at(r, c, value / 10);
                model->parameters[odl_block_at(block, r, c)] = value;
            }
        }
    }
}

/* As a fit with euler would leave it. */
static odl_model *model_of(kind k) {
    const odl_columns columns = {.states = (const char *[]){"a", "b", "c"},
                                 .state_count = OUTPUTS,
                                 .inputs = (const char *[]){"u"},
                                 .input_count = 1};
    odl_model *model = NULL;
    assert_ok(odl_architecture_model(&k.architecture, &columns, &model, &error));
    set_parameters(model);
    for (size_t c = 0; c <= OUTPUTS; c++) {
        odl_column_record *record = &model->records[c];
        *record = (odl_column_record){.offset = 0.5,
                                      .scale = 0.4,
                                      .spread = 0.4,
                                      .low = 1e-3,
                                      .high = 10,
                                      .noise = 0.01,
                                      .error = 0.01,
                                      .logarithmic = k.logarithmic && c % 3 == 0,
                                      .has_skill = record->has_skill};
    }
    model->records[OUTPUTS].timing.delay = k.delay;
    model->saw_data = true;
    model->error = 0.01;
    model->start_rule = ODL_START_LIKELIEST;
    model->solver = (odl_solver){.method = "euler", .step = STEP};
    return model;
}

/* A delay that is no whole number of steps cuts them, in training as here. */
static void set_effective_step(odl_model *model, const odl_data *data) {
    ODL_SCOPED_ARENA(arena);
    odl_scaled scaled;
    assert_ok(odl_scaled_create(model, data, &arena, &scaled, &error));
    const odl_trajectory whole = odl_scaled_trajectory(&scaled, (odl_row_range){0, 0, ROWS});
    model->effective_step = odl_effective_step(&whole, 1, STEP);
}

/* The largest gap of an output between the model's converged run and `own`, by predictions alone.
 */
static double converged_gap(const odl_model *model, const odl_data *data, const double *own,
                            double gaps[OUTPUTS]) {
    const odl_predict_options options = {.solver = {.method = "dopri8", .rtol = 1e-10},
                                         .force = true};
    double converged[CELLS], largest = 0;
    assert_ok(odl_predict(model, data, &options, converged, NULL, &error));
    for (size_t i = 0; i < OUTPUTS; i++) {
        const odl_column_record *record = &model->records[i];
        double squares = 0;
        for (size_t cell = i; cell < CELLS; cell += OUTPUTS)
            squares += odl_square(odl_to_scaled(record, converged[cell]) -
                                  odl_to_scaled(record, own[cell]));
        gaps[i] = sqrt(squares / ROWS);
        largest = fmax(largest, gaps[i]);
    }
    return largest;
}

static void check_audit(const odl_model *model, const odl_data *data, const double *gaps) {
    const odl_audit_options options = {.threads = 1};
    odl_audit *audit = NULL;
    odl_report *report = NULL;
    assert_ok(odl_audit_model(model, data, &options, &audit, &error));
    assert_int_equal(audit->verdict, ODL_DEPENDENT);
    assert_int_equal(audit->output_count, OUTPUTS);
    for (size_t i = 0; i < OUTPUTS; i++)
        assert_near(audit->outputs[i].gap, gaps[i], 1e-6);
    assert_true(audit->spectrum.mode_count >= model->graph.states);
    assert_ok(
        odl_report_audit(audit, model, data, &options, &(odl_report_options){0}, &report, &error));
    odl_report_free(report);
    odl_audit_free(audit);
}

static void check(kind k) {
    ODL_SCOPED_MODEL(old);
    ODL_SCOPED_MODEL(model);
    double own[CELLS], gaps[OUTPUTS];
    old = model_of(k);
    odl_data *data = start_only(old, (double[]){1, 0.7, 0.4}, ROWS, STEP, stairs);
    set_effective_step(old, data);
    assert_ok(odl_predict(old, data, &(odl_predict_options){0}, own, NULL, &error));
    const double before = converged_gap(old, data, own, gaps);
    check_audit(old, data, gaps);

    const odl_repair_options options = {.iterations = 30, .threads = 1};
    odl_repair_summary summary;
    odl_report *report = NULL;
    assert_ok(odl_repair(old, data, &options, &model, &summary, &error));
    assert_int_equal(model->verdict, ODL_INDEPENDENT);
    assert_below(converged_gap(model, data, own, gaps), before / 10);
    const odl_repair_record record = {
        .model = old, .repaired = model, .data = data, .options = &options, .summary = &summary};
    assert_ok(odl_report_repair(&record, &(odl_report_options){0}, &report, &error));
    odl_report_free(report);
    odl_data_free(data);
}

TEST(a_linear_model_with_direct_terms) {
    check((kind){.architecture = {.states = 4, .feedthrough = true}});
}

TEST(fewer_states_than_columns) {
    check((kind){.architecture = {.states = 2, .mixes_outputs = true, .feedthrough = true}});
}

TEST(many_states) {
    check((kind){.architecture = {.states = 32, .mixes_outputs = true}});
}

TEST(networks_in_the_slope_and_the_outputs) {
    check((kind){.architecture = {
                     .states = 4, .network = {1, {6}, .linear_term = true}, .output_width = 4}});
}

TEST(delays_of_whole_steps_and_of_part_of_one) {
    check((kind){{.states = 4, .feedthrough = true}, .delay = 3 * STEP});
    check((kind){{.states = 4, .feedthrough = true}, .delay = 1.4 * STEP});
}

TEST(logarithmic_columns) {
    check((kind){{.states = 4}, .logarithmic = true});
}

TEST(a_column_without_skill) {
    const bool has_skill[] = {true, false, true};
    check((kind){.architecture = {.states = 2, .has_skill = has_skill}});
    check((kind){.architecture = {.states = 4, .mixes_outputs = true, .has_skill = has_skill}});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_linear_model_with_direct_terms),
        cmocka_unit_test(fewer_states_than_columns),
        cmocka_unit_test(many_states),
        cmocka_unit_test(networks_in_the_slope_and_the_outputs),
        cmocka_unit_test(delays_of_whole_steps_and_of_part_of_one),
        cmocka_unit_test(logarithmic_columns),
        cmocka_unit_test(a_column_without_skill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
