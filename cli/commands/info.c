#include "describe.h"
#include "equations.h"
#include "print.h"

typedef struct info_settings {
    bool only_equations;
} info_settings;

#define SETTINGS info_settings

static const odl_option options[] = {
    {"equations", NULL, ODL_VALUE_FLAG, AT(only_equations),
     "print only the equations, with their fitted values, as a file for fit --equations"},
    {0},
};

static odl_status run(invocation *call, void *settings, odl_error *error) {
    const info_settings *given = settings;
    g_autoptr(odl_model) model = NULL;
    TRY(odl_model_load(call->operands[0], &model, error));
    const odl_model_info info = odl_model_describe(model);
    if (given->only_equations && !info.has_equations)
        return WRONG_USAGE(error, "%.300s is not a model of equations", call->operands[0]);
    call->quiet = given->only_equations; /* here the summary is the result */
    describe_columns(call, &info.columns, info.hold);
    describe_model(call, model);
    TRY(describe_estimates(call, model, error));
    describe_quality(call, &info);
    if (info.has_equations && !given->only_equations)
        print_result(call, "%s", "");
    print_equations(call, model);
    return ODL_OK;
}

const command info_command = {
    .name = "info",
    .summary = "describe a model",
    .usage = (const char *const[]){"MODEL", NULL},
    .description = "Checks a model file, and prints its columns, network and solver, and what "
                   "training found out about it. Of a model of equations it prints those too, with "
                   "their fitted values.",
    .examples = (const char *const[]){"spiral.safetensors", NULL},
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const option_use[]){{"Options", .options = options}, {0}},
    .settings_size = sizeof(info_settings),
    .run = run,
};
