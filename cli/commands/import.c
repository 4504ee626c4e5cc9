#include "describe.h"

typedef struct import_settings {
    const char *output;
    odl_import_options import;
} import_settings;

#define SETTINGS import_settings

static const odl_option options[] = {
    {"output", "MODEL", ODL_VALUE_PATH, AT(output), "the model file to write"},
    {0},
};

static void set_defaults(void *settings) {
    ((import_settings *)settings)->import = odl_import_defaults();
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    const import_settings *given = settings;
    g_autoptr(odl_model) model = NULL;
    TRY(claim_model_output(call, given->output, NULL, error));
    TRY(odl_option_store_convert(call->store, NULL, given->import.columns.time_unit, error));
    TRY(odl_model_import(call->operands[0], &given->import, &model, error));
    TRY(odl_model_save(model, given->output, error));
    const odl_model_info info = odl_model_describe(model);
    describe_columns(call, &info.columns, info.hold);
    describe_model(call, model);
    describe_output(call, given->output);
    return ODL_OK;
}

const command import_command = {
    .name = "import",
    .summary = "make a model from PyTorch weights",
    .usage = (const char *const[]){"WEIGHTS --states X,Y --method NAME [--step H] -o MODEL", NULL},
    .description =
        "Reads the state dict of an MLP from a safetensors file: 0.weight, 0.bias, "
        "2.weight and so on, or fc1.weight, fc2.weight, under any common prefix, in F32 or F64. "
        "The network is fed the states "
        "and then the inputs, unscaled; an input called t or time is time. Give the solver that "
        "it was trained with, which the model then keeps. The state dict of "
        "odelock.torch.NeuralODE brings its own.",
    .examples =
        (const char *const[]){"net.safetensors --states x,y --method dopri5 -o m.safetensors",
                              NULL},
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const option_use[]){{"Options", .options = options},
                                   {"", FILLS(ODL_IMPORT_OPTIONS, import)},
                                   {"Columns", FILLS(ODL_COLUMN_OPTIONS, import.columns)},
                                   {"", FILLS(ODL_HOLD_OPTIONS, import.hold)},
                                   {"Solver", FILLS(ODL_SOLVER_OPTIONS, import.solver)},
                                   {0}},
    .settings_size = sizeof(import_settings),
    .set_defaults = set_defaults,
    .run = run,
};
