#include "support/fits.h"

#include "support/check.h"

odl_data *example_data(const char *name, size_t series, size_t points, uint64_t seed) {
    const odl_example_options options = {.seed = seed, .series = series, .points = points};
    odl_data *data = NULL;
    assert_ok(odl_example_generate(name, &options, &data, &error));
    return data;
}

odl_fit_options quick_options(const char *method, size_t width) {
    odl_fit_options options = odl_fit_defaults();
    options.solver.method = method;
    options.network.layer_count = 1;
    options.network.layers[0] = width;
    options.hidden_states = 0;
    options.weight_decay = 1e-12;
    options.restarts = 1;
    options.threads = 1;
    return options;
}

odl_model *fitted(const odl_data *data, odl_fit_options options) {
    odl_model *model = NULL;
    assert_ok(odl_fit(data, &options, &model, NULL, &error));
    return model;
}
