#include "describe.h"

static odl_status run(invocation *call, G_GNUC_UNUSED void *settings, odl_error *error) {
    g_autoptr(odl_model) model = NULL;
    TRY(odl_model_load(call->operands[0], &model, error));
    const odl_model_info info = odl_model_describe(model);
    call->quiet = false; /* here the summary is the result */
    describe_columns(call, &info.columns, info.hold);
    describe_model(call, model);
    describe_quality(call, &info);
    return ODL_OK;
}

const command info_command = {
    .name = "info",
    .summary = "describe a model",
    .usage = (const char *const[]){"MODEL", NULL},
    .description = "Checks a model file, and prints its columns, network and solver, and what "
                   "training found out about it.",
    .examples = (const char *const[]){"spiral.safetensors", NULL},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
