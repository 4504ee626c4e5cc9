#include "print.h"

enum { TABLE_WIDTH = 5 };

static const char *steps_of(const odl_method_info *method) {
    if (method->adapts_unasked)
        return "adaptive";
    return method->can_adapt ? "fixed, or adaptive" : "fixed";
}

static json_t *method_json(const odl_method_info *method) {
    return json_pack("{ss ss si si sb sb sb ss}", "name", method->name, "kind", method->kind,
                     "order", method->order, "evaluations", method->evaluations, "implicit",
                     method->implicit, "can_adapt", method->can_adapt, "adapts_unasked",
                     method->adapts_unasked, "citation", method->citation);
}

static odl_status run(invocation *call, G_GNUC_UNUSED void *settings,
                      G_GNUC_UNUSED odl_error *error) {
    g_autoptr(GArray) table = g_array_new(false, false, sizeof(const char *[TABLE_WIDTH]));
    g_array_append_vals(table, (const char *[]){"method", "order", "calls", "steps", "kind"}, 1);
    json_t *list = json_array();
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method_info method = odl_method_at(m);
        const char *row[TABLE_WIDTH] = {method.name, format_text("%d", method.order),
                                        format_text("%d", method.evaluations), steps_of(&method),
                                        method.kind};
        g_array_append_vals(table, row, 1);
        (void)json_array_append_new(list, method_json(&method));
    }
    print_table(call, &g_array_index(table, const char *, 0), table->len, TABLE_WIDTH);
    put(call->result, "methods", list);
    return ODL_OK;
}

const command methods_command = {
    .name = "methods",
    .summary = "list the solvers' methods",
    .usage = (const char *const[]){"[--json]", NULL},
    .description = "Lists what --method accepts, with the calls of the field that each step takes "
                   "(each Newton iteration, if the method is implicit). Any method takes fixed "
                   "steps when given --step. The JSON has each method's source too.",
    .examples = (const char *const[]){"--json", NULL},
    .run = run,
};
