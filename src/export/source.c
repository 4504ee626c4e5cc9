#include "export/source.h"

#include "base/error.h"
#include "base/numbers.h"
#include "export/network.h"
#include "export/printer.h"
#include "export/tables.h"
#include "portable/likeliest.h"

#include <glib.h>

enum { MOST_STACK_BYTES = 4 << 20 };

odl_status odl_source_check(const odl_export_plan *plan, odl_error *error) {
    const odl_scheme *scheme = &plan->scheme;
    const size_t unknowns = scheme->largest_block * plan->states;
    const size_t arrays = 3 * (scheme->method->tableau->stages + scheme->adams.most + 8);
    const size_t evaluation =
        plan->arguments + plan->graph.node_count + odl_units_before(plan, plan->graph.call_count);
    const size_t running = 4 * unknowns * unknowns + arrays * plan->arguments +
                           (scheme->largest_block + 4) * evaluation +
                           3 * plan->history * plan->inputs;
    const size_t searching = plan->prior_root ? ODL_LIKELIEST_WORK(plan->states, plan->outputs) : 0;
    const size_t doubles = odl_max(running, searching + 3 * evaluation);
    if (doubles * sizeof(double) <= MOST_STACK_BYTES)
        return ODL_OK;
    return ODL_FAIL(
        error, ODL_ERROR_LIMIT,
        "exported code has no heap, and this model would need some %zu MB of stack; the "
        "limit is %d MB",
        (doubles * sizeof(double) >> 20) + 1, MOST_STACK_BYTES >> 20);
}

static void write_about(const odl_template *t, odl_buffer *out) {
    static const char *const verdicts[] = {
        [ODL_UNAUDITED] =
            "It has not been audited, so its field may be right under that solver alone.",
        [ODL_INDEPENDENT] = "It passed its audit: any accurate solver gives the same results.",
        [ODL_DEPENDENT] =
            "It depends on that solver: its field gives other results under another."};
    const odl_solver *solver = &t->plan->model->solver;
    odl_markup_add(out,
                   ODL_SOURCE_MARK
                   " %s. It needs C99 and its math library.\n *\n * The solver is %s (%s)",
                   odl_version(), solver->method, t->plan->scheme.method->citation);
    if (solver->adams_order > 0)
        odl_markup_add(out, " of order %d", solver->adams_order);
    if (solver->step > 0)
        odl_markup_add(out, ", with a step of %g.\n", solver->step);
    else
        odl_markup_add(out, ", with rtol %g and atol %g.\n", solver->rtol, solver->atol);
    odl_markup_add(out, " * %s */\n", verdicts[t->plan->verdict]);
}

static void write_include(const odl_template *t, odl_buffer *out) {
    odl_markup_add(out, "#include \"%s\"\n", ((const odl_source_names *)t->context)->header);
}

static void write_fmu_constants(const odl_template *t, odl_buffer *out) {
    odl_markup_add(out, "static const char guid[] = \"%s\";\n",
                   ((const odl_source_names *)t->context)->guid);
    odl_markup_add(out, "static const double seconds = %s; /* in the model's unit of time */\n",
                   odl_literal(odl_seconds_per_unit(t->plan)).text);
    if (t->plan->verdict != ODL_INDEPENDENT)
        return;
    odl_markup_add(out, "static const double nominals[] = {");
    for (size_t i = 0; i < t->plan->states; i++)
        odl_list_add(out, i, odl_literal(odl_nominal(&t->plan->records[i])).text, "\n    ");
    odl_markup_add(out, "};\n");
}

static void write_graph(const odl_template *t, odl_buffer *out) {
    odl_print_c(t->plan, ((const odl_source_names *)t->context)->has_filter, out);
}

/* This header is the importer's to bring. */
static void write_standard_include(const odl_template *t, odl_buffer *out) {
    odl_template_add(t, out, "#include \"fmi2Functions.h\"\n");
}

void odl_source_write(const odl_export_plan *plan, const char *file, odl_source_names names,
                      odl_buffer *out) {
    static const odl_slot slots[] = {{"sample/about.h", write_about},
                                     {"sample/header.h", write_include},
                                     {"sample/sizes.h", odl_write_sizes},
                                     {"sample/numbers.h", odl_write_numbers},
                                     {"sample/noise.h", odl_write_noise},
                                     {"sample/graph.h", write_graph},
                                     {"sample/method.h", odl_write_method},
                                     {"sample/fmu.h", write_fmu_constants},
                                     {"fmi2Functions.h", write_standard_include},
                                     {0}};
    const odl_scheme *scheme = &plan->scheme;
    const odl_feature features[] = {
        {"HAS_INPUTS", plan->inputs > 0},
        {"HAS_TIME", plan->reads_time},
        {"HAS_DELAYS", plan->history > 0},
        {"HAS_OUTPUT_MAP", plan->maps_outputs},
        {"HAS_START_SEARCH", plan->prior_root != NULL},
        {"HAS_SEARCH_FROM_OUTPUTS",
         plan->prior_root && (plan->maps_outputs || plan->model->start.count == 0)},
        {"HAS_PARAMETERS", plan->parameters > 0},
        {"HAS_STARTS", plan->model->start.count > 0},
        {"HAS_START_TIME", plan->has_start_time},
        {"HAS_DOSES", plan->model->jump.count > 0},
        {"HAS_SWITCHES", plan->switch_count > 0},
        {"HAS_CONTROL", scheme->adaptive},
        {"HAS_INTERPOLANT", scheme->dense_degree > 0},
        {"HAS_ADAMS", scheme->adams.most > 0},
        {"HAS_NEWTON", scheme->largest_block > 0},
        {"HAS_IMPLICIT_STAGES", odl_tableau_is_implicit(scheme->method->tableau)},
        {"HAS_SAMPLING", plan->samples_inputs},
        {"HAS_GUARD", plan->guards_step},
        {"HAS_FILTER", names.has_filter},
        {"HAS_AXES", names.has_filter && plan->noise->axes},
        {"HAS_LU", names.has_filter || scheme->largest_block > 0},
        {"HAS_DEVICES", names.for_devices},
        {"HAS_MODEL_EXCHANGE", plan->verdict == ODL_INDEPENDENT},
        {0}};
    odl_template_expand(&(odl_template){plan, features, slots, &names}, file, out);
}

char *odl_source_remark(const odl_export_plan *plan, odl_export_format format) {
    GString *remark = g_string_new(NULL);
    if (format == ODL_EXPORT_C && plan->maps_outputs)
        g_string_append_printf(remark,
                               "The states are not the columns: %s_measure() and %s_predict() give "
                               "those. ",
                               plan->name, plan->name);
    if (format == ODL_EXPORT_FMU && plan->time_unit == ODL_UNIT_UNKNOWN)
        g_string_append(remark, "The model's time has no known unit, so importers will take it for "
                                "seconds; --time-unit names another. ");
    if (format == ODL_EXPORT_FMU && plan->model->jump.count > 0)
        g_string_append(remark, "The input of a dose is the total that has been given so far. ");
    if (format == ODL_EXPORT_FMU && plan->samples_inputs && plan->model->hold == ODL_HOLD_LINEAR)
        g_string_append(remark, "The master must give the inputs' slopes. ");
    if (plan->samples_inputs)
        g_string_append(remark,
                        "Inputs are read only where one of the solver's steps begins, since "
                        "the model is not known to bear other steps. ");
    if (plan->step != plan->model->solver.step)
        g_string_append(remark, "The step is the shorter one that the inputs left in training. ");
    if (plan->scheme.adaptive && plan->inputs > 0)
        g_string_append(remark, "Stepping cannot foresee a change of the inputs, so it then agrees "
                                "with predict to the solver's tolerance. ");
    if (plan->model->precision == ODL_F32)
        g_string_append(remark, "The code computes in double, and predict in float. ");
    return g_strchomp(g_string_free(remark, FALSE));
}
