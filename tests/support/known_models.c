#include "support/known_models.h"

#include "base/numbers.h"
#include "model/architecture.h"
#include "model/blocks.h"
#include "support/check.h"

static const char *const state_names[] = {"x", "y", "z"}, *const input_names[] = {"u"};

const double lorenz_start[3] = {-6, -8, 22};

static odl_model *blank_model(size_t states, size_t inputs, odl_network network,
                              odl_solver solver) {
    const odl_columns columns = {
        .states = state_names, .state_count = states, .inputs = input_names, .input_count = inputs};
    odl_model *model = NULL;
    assert_ok(odl_architecture_model(&(odl_architecture){.states = states, .network = network},
                                     &columns, &model, &error));
    assert_ok(odl_solver_resolve(&solver, 0, &error));
    model->solver = solver;
    model->effective_step = solver.step;
    return model;
}

static void set_matrix(odl_model *model, odl_parameter_role role, const double *matrix) {
    odl_block_write(odl_graph_block(&model->graph, ODL_SLOPE_CALL, role), matrix,
                    model->parameters);
}

odl_model *linear_model(size_t states, size_t inputs, const double *matrix, odl_solver solver) {
    odl_model *model = blank_model(states, inputs, (odl_network){0}, solver);
    set_matrix(model, ODL_LINEAR_WEIGHTS, matrix);
    return model;
}

/* silu(a) + silu(-a) = a^2 / 2 + O(a^4), and a product is a difference of two squares. */
odl_model *lorenz_model(odl_solver solver) {
    const odl_network network = {
        .layer_count = 1, .layers = {8}, .activation = ODL_SILU, .linear_term = true};
    odl_model *model = blank_model(3, 0, network, solver);
    const double e = 5e-4, c = 0.5 / (e * e);
    const double first[8][3] = {{e, 0, e}, {-e, 0, -e}, {e, 0, -e}, {-e, 0, e},
                                {e, e, 0}, {-e, -e, 0}, {e, -e, 0}, {-e, e, 0}};
    const double second[3][8] = {{0}, {-c, -c, c, c}, {0, 0, 0, 0, c, c, -c, -c}};
    const double linear[3][3] = {{-10, 10, 0}, {28, -1, 0}, {0, 0, -8.0 / 3}};
    set_matrix(model, ODL_HIDDEN_WEIGHTS, (const double *)first);
    set_matrix(model, ODL_RESULT_WEIGHTS, (const double *)second);
    set_matrix(model, ODL_LINEAR_WEIGHTS, (const double *)linear);
    return model;
}

odl_data *start_only(const odl_model *model, const double *start, size_t rows, double interval,
                     double (*input)(size_t row)) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = model->columns.state_count;
    double *times = ODL_NEW(&arena, double, rows), *inputs = ODL_NEW(&arena, double, rows);
    double *states = ODL_NEW(&arena, double, (rows * n));
    odl_fill(states, NAN, rows * n);
    odl_copy(states, start, n);
    for (size_t r = 0; r < rows; r++) {
        times[r] = (double)r * interval;
        inputs[r] = input ? input(r) : 0;
    }
    odl_data *data = NULL;
    assert_ok(odl_data_create(&model->columns, &data, &error));
    assert_ok(odl_data_add_series(data, "run", rows, times, states, inputs, &error));
    return data;
}

odl_data *without_measurements(const odl_data *data, size_t kept) {
    ODL_SCOPED_ARENA(arena);
    const odl_data_info info = odl_data_describe(data);
    const size_t n = info.columns.state_count;
    odl_data *bare = NULL;
    assert_ok(odl_data_create(&info.columns, &bare, &error));
    for (size_t s = 0; s < info.series_count; s++) {
        const odl_series *series = odl_data_series(data, s);
        double *states = odl_arena_copy(&arena, series->states, series->rows * n, sizeof *states);
        odl_fill(states + kept * n, NAN, (series->rows - kept) * n);
        assert_ok(odl_data_add_series(bare, series->name, series->rows, series->times, states,
                                      series->inputs, &error));
    }
    return bare;
}
