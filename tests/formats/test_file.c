#include "base/error.h"
#include "base/numbers.h"
#include "base/random.h"
#include "formats/file.h"
#include "model/architecture.h"
#include "support/check.h"
#include "support/scratch.h"

#include <float.h>

static const char *const awkward_names[] = {"x",           "θ (°)", "a \"b\", c\\", "\"sha256\":\"",
                                            "line\nbreak", "<b>",   "sha256",       ""};

static double any_number(odl_random *random) {
    const double special[] = {0, -0.0, DBL_TRUE_MIN, DBL_MAX, 0.1};
    const size_t pick = odl_random_below(random, 4 * ODL_COUNT(special));
    return pick < ODL_COUNT(special)
               ? special[pick]
               : odl_random_normal(random) * exp(20 * odl_random_normal(random));
}

static double any_positive(odl_random *random) {
    return fmax(fabs(any_number(random)), DBL_TRUE_MIN);
}

/* Half of the time, `known`; else a NaN of any sign and payload. */
static double maybe(odl_random *random, double known) {
    const double unknown[] = {NAN, -NAN, nan("0x123")};
    return odl_random_below(random, 2) ? known : unknown[odl_random_below(random, 3)];
}

static void randomise_values(odl_model *model, odl_random *random) {
    const size_t states = model->graph.states;
    for (size_t p = 0; p < model->graph.parameters; p++)
        model->parameters[p] = odl_random_normal(random);
    odl_model_set_parameters(model, model->parameters);
    model->saw_data = odl_random_below(random, 2);
    model->start_rule = (odl_start_rule)odl_random_below(random, 2);
    model->unfinished = odl_random_below(random, 2);
    for (size_t c = 0; c < model->columns.state_count + model->columns.input_count; c++)
        model->records[c] = (odl_column_record){
            .offset = any_number(random),
            .scale = any_positive(random),
            .logarithmic = odl_random_below(random, 2),
            .timing = {c < model->columns.state_count ? 0 : any_positive(random),
                       c >= model->columns.state_count && odl_random_below(random, 2)},
            .spread = model->saw_data ? any_positive(random) : maybe(random, any_positive(random)),
            .low = maybe(random, -any_positive(random)),
            .high = maybe(random, any_positive(random)),
            .noise = maybe(random, any_positive(random)),
            .error = maybe(random, any_positive(random)),
            .has_skill = odl_random_below(random, 2)};
    for (size_t i = 0; i < states; i++)
        model->prior_mean[i] = any_number(random);
    for (size_t i = 0; i < states * states; i++)
        model->prior_covariance[i] = any_positive(random);
    model->tolerance = any_positive(random);
    model->time_scale = any_positive(random);
    model->warmup = 1 + odl_random_below(random, 100);
    model->hold = (odl_hold)odl_random_below(random, 2);
    model->effective_step = any_positive(random);
    model->error = maybe(random, any_positive(random));
    model->horizon = odl_random_below(random, 2) ? INFINITY : any_positive(random);
    model->verdict = (odl_verdict)odl_random_below(random, 3);
    model->gap = maybe(random, odl_random_below(random, 2) ? INFINITY : any_positive(random));
}

static odl_model *random_model(uint64_t seed, size_t hidden_states) {
    odl_random generator = odl_random_seeded(seed, 0), *random = &generator;
    const odl_columns columns = {.time = awkward_names[seed % 8],
                                 .series = seed % 3 ? awkward_names[seed % 7] : NULL,
                                 .states = awkward_names + odl_random_below(random, 4),
                                 .state_count = 1 + odl_random_below(random, 4),
                                 .inputs = awkward_names + odl_random_below(random, 6),
                                 .input_count = odl_random_below(random, 3),
                                 .dt = fabs(any_number(random)),
                                 .time_kind = (odl_time_kind)(seed % 5),
                                 .time_unit = (odl_time_unit)(seed % 11),
                                 .interval = (double)(seed % 4) / 3,
                                 .ignored_interval = (double)(seed % 6) / 7};
    odl_network network = {.layer_count = odl_random_below(random, 8),
                           .activation = (odl_activation)odl_random_below(random, 5),
                           .precision = (odl_precision)odl_random_below(random, 2),
                           .linear_term = odl_random_below(random, 2),
                           .cubed_states = odl_random_below(random, 2)};
    for (size_t l = 0; l < network.layer_count; l++)
        network.layers[l] = 1 + odl_random_below(random, 6);
    odl_model *model = NULL;
    odl_architecture architecture = odl_plain_architecture(&columns, hidden_states, &network);
    architecture.mixes_outputs = odl_random_below(random, 2);
    architecture.feedthrough = odl_random_below(random, 2);
    architecture.output_width = odl_random_below(random, 3);
    assert_ok(odl_architecture_model(&architecture, &columns, &model, &error));
    randomise_values(model, random);
    model->solver = (odl_solver){.method = odl_method_at(seed % odl_method_count()).name,
                                 .max_steps = odl_random_below(random, 1000)};
    assert_ok(odl_solver_resolve(&model->solver, 0.001 + odl_random_uniform(random), &error));
    return model;
}

#define assert_same(field) assert_memory_equal(&a->field, &b->field, sizeof a->field)
#define assert_same_array(field, count)                                                            \
    assert_memory_equal(a->field, b->field, (count) * sizeof *a->field)

static void assert_same_columns(const odl_columns *a, const odl_columns *b) {
    assert_same(state_count);
    assert_same(input_count);
    assert_same(dt);
    assert_same(time_kind);
    assert_same(time_unit);
    assert_same(interval);
    assert_same(ignored_interval);
    assert_string_equal(a->time, b->time);
    assert_int_equal(g_strcmp0(a->series, b->series), 0);
    for (size_t s = 0; s < a->state_count; s++)
        assert_string_equal(a->states[s], b->states[s]);
    for (size_t i = 0; i < a->input_count; i++)
        assert_string_equal(a->inputs[i], b->inputs[i]);
}

static void assert_same_function(const odl_function *a, const odl_function *b) {
    assert_same(count);
    assert_same_array(nodes, a->count);
}

static void assert_same_network(const odl_network *a, const odl_network *b) {
    assert_same(layer_count);
    assert_same_array(layers, a->layer_count);
    assert_same(activation);
    assert_same(precision);
    assert_same(linear_term);
}

static void assert_same_graph(const odl_graph *a, const odl_graph *b) {
    assert_same(states);
    assert_same(parameters);
    assert_same(node_count);
    assert_same(call_count);
    for (size_t k = 0; k < a->node_count; k++) {
        assert_same(nodes[k].op);
        assert_same(nodes[k].a);
        assert_same(nodes[k].b);
        assert_same(nodes[k].value);
    }
    for (size_t c = 0; c < a->call_count; c++) {
        assert_same_network(&a->calls[c].network, &b->calls[c].network);
        assert_same_function(&a->calls[c].arguments, &b->calls[c].arguments);
    }
}

static void assert_same_record(const odl_column_record *a, const odl_column_record *b) {
    assert_same(offset);
    assert_same(scale);
    assert_same(logarithmic);
    assert_same(timing.delay);
    assert_same(timing.is_dose);
    assert_same(spread);
    assert_same(low);
    assert_same(high);
    assert_same(noise);
    assert_same(error);
    assert_same(has_skill);
}

static void assert_same_model(const odl_model *a, const odl_model *b) {
    assert_same_columns(&a->columns, &b->columns);
    assert_same_graph(&a->graph, &b->graph);
    assert_same_function(&a->slope, &b->slope);
    assert_same_function(&a->outputs, &b->outputs);
    assert_same(precision);
    assert_same(saw_data);
    assert_same(start_rule);
    assert_same(unfinished);
    assert_same_array(parameters, a->graph.parameters);
    for (size_t c = 0; c < a->columns.state_count + a->columns.input_count; c++)
        assert_same_record(&a->records[c], &b->records[c]);
    assert_same(time_scale);
    assert_same_array(prior_mean, a->graph.states);
    assert_same_array(prior_covariance, a->graph.states * a->graph.states);
    assert_same(warmup);
    assert_ptr_equal(a->solver.method, b->solver.method);
    assert_same(solver.step);
    assert_same(solver.rtol);
    assert_same(solver.atol);
    assert_same(solver.adams_order);
    assert_same(solver.max_steps);
    assert_same(hold);
    assert_same(effective_step);
    assert_same(error);
    assert_same(horizon);
    assert_same(verdict);
    assert_same(gap);
}

static char *encode(const odl_model *model, size_t *size) {
    char *bytes = NULL;
    assert_ok(odl_model_to_bytes(model, &bytes, size, &error));
    return bytes;
}

static odl_status decode(const char *bytes, size_t size, odl_error *error) {
    ODL_SCOPED_MODEL(model);
    return odl_model_from_bytes(bytes, size, &model, error);
}

TEST(every_bit_of_any_model_comes_back_and_gives_the_same_bytes) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        ODL_SCOPED_MODEL(model);
        ODL_SCOPED_MODEL(loaded);
        model = random_model(seed, seed % 50 == 0 ? ODL_MAX_PRIOR_IN_HEADER : seed % 3);
        size_t size = 0, size_again = 0;
        g_autofree char *bytes = encode(model, &size);
        assert_ok(odl_model_from_bytes(bytes, size, &loaded, &error));
        assert_same_model(model, loaded);
        g_autofree char *again = encode(loaded, &size_again);
        assert_int_equal(size, size_again);
        assert_memory_equal(bytes, again, size);
    }
}

TEST(every_truncation_and_every_altered_byte_is_refused) {
    ODL_SCOPED_MODEL(model);
    model = random_model(1, 1);
    size_t size = 0;
    g_autofree char *bytes = encode(model, &size);
    for (size_t i = 0; i < size; i++) {
        assert_fails(decode(bytes, i, &error), ODL_ERROR_DATA, i > 0 ? "truncated" : "empty");
        bytes[i] ^= 1;
        assert_fails(decode(bytes, size, &error), ODL_ERROR_DATA, i == size - 1 ? "checksum" : "");
        bytes[i] ^= 1;
    }
}

/* Loads a file of y' = 0 under rk4, in which `key` is `text`, or absent for NULL. */
static odl_status decode_with(const char *key, const char *text, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(model);
    const odl_import_options options = {.columns = {.states = awkward_names, .state_count = 1},
                                        .solver = {.method = "rk4", .step = 0.5}};
    const odl_weights weights = {.depth = 1, .layers = {{1, 1, &(double){0}, NULL}}};
    ODL_TRY(odl_model_from_weights(&weights, &options, &model, error));
    size_t size = 0, kept = 0;
    g_autofree char *bytes = encode(model, &size), *edited = NULL;
    odl_safetensors file;
    ODL_TRY(odl_safetensors_decode(bytes, size, &arena, &file, error));
    odl_metadatum *metadata = ODL_NEW(&arena, odl_metadatum, file.metadata_count);
    for (size_t m = 0; m < file.metadata_count; m++) {
        if (strcmp(file.metadata[m].key, key) != 0)
            metadata[kept++] = file.metadata[m];
        else if (text)
            metadata[kept++] = (odl_metadatum){key, text};
    }
    file.metadata = metadata;
    file.metadata_count = kept;
    ODL_TRY(odl_safetensors_encode(&file, &edited, &size, error));
    odl_model_file_seal(edited, size);
    return decode(edited, size, error);
}

TEST(a_valid_checksum_does_not_excuse_senseless_values) {
    const struct {
        const char *key, *text, *reason;
    } cases[] = {
        {ODL_FORMAT_KEY, "3", "version 3, and needs a newer odelock"},
        {ODL_FORMAT_KEY, NULL, "import"},
        {"sha256", NULL, "checksum"},
        {"method", "rk5", "no method"},
        {"step", "-1", "step"},
        {"step", "0", "step"},
        {"rtol", "1e-3", "rk4"},
        {"states", "[\"x\",\"y\"]", "graph"},
        {"states", "[1]", "states"},
        {"inputs", "[\"u\"]", "offset"},
        {"graph", NULL, "graph"},
        {"graph", "{\"precision\":\"f64\",\"nodes\":[[\"exp\",0]],\"slope\":[0]}", "graph"},
        {"graph",
         "{\"precision\":\"f64\",\"nodes\":[[\"state\",0]],\"slope\":[0],\"outputs\":[],\"start\":["
         "],\"jump\":[]}",
         "does not use"},
        {"delay", "-1", "delay"},
        {"start_rule", "any", "start_rule"},
        {"scale", "0", "scale"},
        {"scale", "1 1", "scale"},
        {"scale", "", "scale"},
        {"offset", "nan", "offset"},
        {"spread", "-1", "spread"},
        {"time_scale", "inf", "time_scale"},
        {"prior_covariance", "-1", "prior_covariance"},
        {"warmup", "0", "warmup"},
        {"horizon", "nan", "horizon"},
        {"error", "1x", "error"},
        {"gap", NULL, "gap"},
    };
    assert_ok(decode_with("scale", "2", &error));
    for (size_t i = 0; i < ODL_COUNT(cases); i++)
        assert_fails(decode_with(cases[i].key, cases[i].text, &error), ODL_ERROR_DATA,
                     cases[i].reason);
}

TEST(weights_that_are_not_finite_leave_the_old_file) {
    ODL_SCOPED_MODEL(good);
    ODL_SCOPED_MODEL(bad);
    ODL_SCOPED_MODEL(loaded);
    good = random_model(2, 0);
    bad = random_model(3, 0);
    bad->precision = ODL_F32;
    assert_ok(odl_model_save(good, "model", &error));
    const double weights[] = {NAN, -INFINITY, 1e39};
    for (size_t i = 0; i < ODL_COUNT(weights); i++) {
        bad->parameters[0] = weights[i];
        assert_fails(odl_model_save(bad, "model", &error), ODL_ERROR_DATA, "not finite");
    }
    assert_ok(odl_model_load("model", &loaded, &error));
    assert_same_model(good, loaded);
}

TEST(failures_to_load_name_the_file) {
    ODL_SCOPED_MODEL(model);
    assert_ok(odl_output_write("data.csv", "t,x\n0,1\n1,2\n", 12, &error));
    assert_fails(odl_model_load("data.csv", &model, &error), ODL_ERROR_DATA,
                 "data.csv: this is not a safetensors file");
    assert_fails(odl_model_load("absent", &model, &error), ODL_ERROR_IO, "absent: No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_bit_of_any_model_comes_back_and_gives_the_same_bytes),
        cmocka_unit_test(every_truncation_and_every_altered_byte_is_refused),
        cmocka_unit_test(a_valid_checksum_does_not_excuse_senseless_values),
        cmocka_unit_test(weights_that_are_not_finite_leave_the_old_file),
        cmocka_unit_test(failures_to_load_name_the_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
