#include "formats/layer_settings.h"

#include "base/arena.h"
#include "base/error.h"

#include <glib.h>
#include <jansson.h>

bool odl_is_layer_settings(const odl_tensor *tensor) {
    return g_str_has_suffix(tensor->name, "_extra_state") && strcmp(tensor->dtype, "U8") == 0;
}

static json_t *parse(const odl_tensor *tensor) {
    const size_t size = odl_tensor_size(tensor);
    ODL_SCOPED_ARENA(arena);
    unsigned char *text = ODL_NEW(&arena, unsigned char, size);
    for (size_t i = 0; text && i < size; i++)
        text[i] = (unsigned char)tensor->values[i];
    return json_loadb((const char *)text, size, 0, NULL);
}

static bool find_activation(const char *name, odl_activation *activation) {
    const char *const *names = odl_activation_names();
    for (*activation = 0; names[*activation]; ++*activation)
        if (strcmp(names[*activation], name) == 0)
            return true;
    return false;
}

/* `stored` keeps its activation and its cube if the JSON does not name them. */
static bool unpack(json_t *settings, odl_import_options *stored) {
    odl_solver solver = {0};
    const char *activation = NULL;
    json_int_t max_steps = 0;
    int cubed = stored->cubed_states;
    if (json_unpack(settings, "{s:s s?F s?F s?F s?i s?I s?s s?b !}", "method", &solver.method,
                    "step", &solver.step, "rtol", &solver.rtol, "atol", &solver.atol, "adams_order",
                    &solver.adams_order, "max_steps", &max_steps, "activation", &activation,
                    "cubed_states", &cubed) != 0 ||
        max_steps < 0)
        return false;
    solver.max_steps = (size_t)max_steps;
    stored->solver = solver;
    stored->cubed_states = cubed;
    return odl_solver_resolve(&stored->solver, 0, NULL) == ODL_OK &&
           (!activation || find_activation(activation, &stored->activation));
}

static bool contradicts(double given, double stored) {
    return given != 0 && given != stored;
}

static bool is_other_solver(const odl_solver *given, const odl_solver *stored) {
    return (given->method && g_ascii_strcasecmp(given->method, stored->method) != 0) ||
           contradicts(given->step, stored->step) || contradicts(given->rtol, stored->rtol) ||
           contradicts(given->atol, stored->atol) ||
           contradicts(given->adams_order, stored->adams_order);
}

odl_status odl_layer_settings_apply(const odl_tensor *tensor, odl_import_options *options,
                                    odl_error *error) {
    json_auto_t *settings = parse(tensor);
    odl_import_options stored = *options;
    char solver[96];
    if (json_object_get(settings, "module"))
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "these are not the weights of a plain nn.Sequential MLP; in Python, save "
                        "the layer's to_model() instead");
    if (!unpack(settings, &stored))
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "%s does not hold the settings of an odelock.torch.NeuralODE",
                        tensor->name);
    if (is_other_solver(&options->solver, &stored.solver))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the weights were trained with %s; leave out --method and its settings",
                        odl_solver_describe(&stored.solver, solver, sizeof solver));
    if (options->activation != odl_import_defaults().activation &&
        options->activation != stored.activation)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the weights were trained with %s; leave out --activation",
                        odl_activation_names()[stored.activation]);
    if (options->cubed_states && !stored.cubed_states)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the weights were trained without a cube; leave out --cubed-states");
    if (options->solver.max_steps > 0)
        stored.solver.max_steps = options->solver.max_steps;
    *options = stored;
    return ODL_OK;
}
