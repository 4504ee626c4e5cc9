/* Variables come in the order of their value references, which runtime/fmu_instance.h shares: the
 * states, their slopes if there is Model Exchange, and the inputs. */
#include "export/description.h"

#include "data/text.h"

#include <glib.h>

/* `wanted` as XML can hold it, with underscores added until no other variable has that name. */
static const char *claim_name(GHashTable *taken, const char *wanted) {
    g_autofree char *clean = odl_text_clean(wanted);
    GString *name = g_string_new(clean);
    g_string_replace(name, "\xEF\xBF\xBE", " ", 0); /* U+FFFE and U+FFFF are no characters */
    g_string_replace(name, "\xEF\xBF\xBF", " ", 0);
    while (name->len == 0 || g_hash_table_contains(taken, name->str))
        g_string_append_c(name, '_');
    char *claimed = g_string_free(name, FALSE);
    g_hash_table_add(taken, claimed);
    return claimed;
}

static void open_variable(odl_buffer *out, const char *name, size_t reference) {
    g_autofree char *escaped = g_markup_escape_text(name, -1);
    odl_markup_add(out, "    <ScalarVariable name=\"%s\" valueReference=\"%zu\"", escaped,
                   reference);
}

static void close_with_start(const odl_export_plan *plan, size_t argument, odl_buffer *out) {
    odl_markup_add(out, ">\n      <Real start=\"%s\" nominal=\"%s\"/>\n    </ScalarVariable>\n",
                   odl_literal(plan->defaults[argument]).text,
                   odl_literal(plan->scales[argument]).text);
}

static void write_variables(const odl_export_plan *plan, bool exchange, odl_buffer *out) {
    const size_t n = plan->states, measured = plan->model->columns.state_count;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) claimed = g_ptr_array_new();
    g_ptr_array_set_size(claimed, (int)(n + plan->inputs));
    const char **names = (const char **)claimed->pdata;
    /* The data's columns choose first. */
    for (size_t i = 0; i < n + plan->inputs; i++)
        if (i < measured || i >= n)
            names[i] = claim_name(taken, plan->names[i]);
    for (size_t i = measured; i < n; i++)
        names[i] = claim_name(taken, plan->names[i]);

    odl_markup_add(out, "  <ModelVariables>\n");
    for (size_t i = 0; i < n; i++) {
        open_variable(out, names[i], i);
        odl_markup_add(out, " causality=\"%s\" initial=\"exact\"",
                       i < measured ? "output" : "local");
        close_with_start(plan, i, out);
    }
    for (size_t i = 0; exchange && i < n; i++) {
        g_autofree char *name = g_strconcat("der(", names[i], ")", NULL);
        open_variable(out, claim_name(taken, name), n + i);
        odl_markup_add(out, ">\n      <Real derivative=\"%zu\"/>\n    </ScalarVariable>\n", i + 1);
    }
    /* An importer holds a discrete input between its samples, and interpolates a continuous one. */
    for (size_t i = n; i < n + plan->inputs; i++) {
        open_variable(out, names[i], n + i);
        odl_markup_add(out, " causality=\"input\" variability=\"%s\"",
                       plan->model->hold == ODL_HOLD_ZERO ? "discrete" : "continuous");
        close_with_start(plan, i, out);
    }
    odl_markup_add(out, "  </ModelVariables>\n");
}

/* Lists the slopes. Indices count the variables from 1. */
static void list_slopes(const odl_export_plan *plan, const char *element, odl_buffer *out) {
    odl_markup_add(out, "    <%s>\n", element);
    for (size_t i = 0; i < plan->states; i++)
        odl_markup_add(out, "      <Unknown index=\"%zu\"/>\n", plan->states + i + 1);
    odl_markup_add(out, "    </%s>\n", element);
}

/* An output is a state, so no input reaches it at once, and a feedback loop is not algebraic. */
static void write_structure(const odl_export_plan *plan, bool exchange, odl_buffer *out) {
    odl_markup_add(out, "  <ModelStructure>\n    <Outputs>\n");
    for (size_t index = 1; index <= plan->model->columns.state_count; index++) {
        odl_markup_add(out, "      <Unknown index=\"%zu\" dependencies=\"", index);
        if (exchange)
            odl_markup_add(out, "%zu", index);
        odl_markup_add(out, "\"/>\n");
    }
    odl_markup_add(out, "    </Outputs>\n");
    if (exchange) {
        list_slopes(plan, "Derivatives", out);
        list_slopes(plan, "InitialUnknowns", out);
    }
    odl_markup_add(out, "  </ModelStructure>\n");
}

static void write_interface(const odl_export_plan *plan, const char *element, const char *abilities,
                            odl_buffer *out) {
    odl_markup_add(out,
                   "  <%s modelIdentifier=\"%s\"\n    %s\n"
                   "    canGetAndSetFMUstate=\"true\" canSerializeFMUstate=\"true\">\n"
                   "    <SourceFiles>\n      <File name=\"model.c\"/>\n"
                   "      <File name=\"fmu.c\"/>\n    </SourceFiles>\n  </%s>\n",
                   element, plan->name, abilities, element);
}

void odl_description_write(const odl_export_plan *plan, const char *guid, odl_buffer *out) {
    const bool exchange = plan->verdict == ODL_INDEPENDENT;
    odl_markup_add(out,
                   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                   "<fmiModelDescription fmiVersion=\"2.0\" modelName=\"%s\" guid=\"%s\"\n"
                   "  description=\"A Neural ODE (%s), locked to %s\"\n"
                   "  generationTool=\"odelock %s\" variableNamingConvention=\"flat\" "
                   "numberOfEventIndicators=\"0\">\n",
                   plan->name, guid, odl_verdict_names()[plan->verdict], plan->model->solver.method,
                   odl_version());
    if (exchange)
        write_interface(plan, "ModelExchange", "completedIntegratorStepNotNeeded=\"true\"", out);
    write_interface(plan, "CoSimulation",
                    "canHandleVariableCommunicationStepSize=\"true\" canInterpolateInputs=\"true\"",
                    out);
    odl_markup_add(out, "  <LogCategories>\n    <Category name=\"logStatusError\"/>\n"
                        "  </LogCategories>\n");
    odl_markup_add(out, "  <DefaultExperiment startTime=\"%s\" stopTime=\"%s\"",
                   odl_literal(plan->start_time).text, odl_literal(plan->stop_time).text);
    if (plan->step > 0)
        odl_markup_add(out, " stepSize=\"%s\"", odl_literal(plan->step).text);
    odl_markup_add(out, "/>\n");
    write_variables(plan, exchange, out);
    write_structure(plan, exchange, out);
    odl_markup_add(out, "</fmiModelDescription>\n");
}
