#include "describe.h"

typedef struct import_settings {
    const char *output;
    odl_import_options import;
} import_settings;

#define AT(field) offsetof(import_settings, field)

static const option options[] = {
    {"output", "MODEL", &path_value, AT(output), "the model file to write"},
    {"activation", "NAME", &activation_value, AT(import.activation),
     "the function between layers, which the weights do not tell (default: tanh)"},
    {"hidden-states", "N", &whole_value, AT(import.hidden_states),
     "unmeasured states, which follow the named ones (default: 0)"},
    {"cubed-states", NULL, NULL, AT(import.cubed_states), "the network takes each state's cube"},
    {0},
};

static void set_defaults(void *settings) {
    ((import_settings *)settings)->import = odl_import_defaults();
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    const import_settings *given = settings;
    g_autoptr(odl_model) model = NULL;
    TRY(claim_output(call, given->output, NULL, error));
    TRY(odl_model_import(call->operands[0], &given->import, &model, error));
    TRY(odl_model_save(model, given->output, error));
    const odl_model_info info = odl_model_describe(model);
    describe_columns(call, &info.columns, info.hold);
    describe_model(call, &info);
    describe_output(call, given->output);
    return ODL_OK;
}

const command import_command = {
    .name = "import",
    .summary = "make a model from PyTorch weights",
    .usage = (const char *const[]){"WEIGHTS --states X,Y --method NAME [--step H] -o MODEL", NULL},
    .description =
        "Reads the state dict of an nn.Sequential MLP from a safetensors file: 0.weight, 0.bias, "
        "2.weight and so on, under any common prefix, in F32 or F64. The network is fed the states "
        "and then the inputs, unscaled; an input called t or time is time. Give the solver that "
        "it was trained with, which the model then keeps.",
    .examples =
        (const char *const[]){"net.safetensors --states x,y --method dopri5 -o m.safetensors",
                              NULL},
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const option_use[]){{"Options", options, 0},
                                   {"Columns", column_options, AT(import.columns)},
                                   {NULL, hold_options, AT(import.hold)},
                                   {"Solver", solver_options, AT(import.solver)},
                                   {0}},
    .settings_size = sizeof(import_settings),
    .set_defaults = set_defaults,
    .run = run,
};
