/* Value references, which runtime/fmu_instance.h shares, count the states, their slopes, the
 * inputs, time, the outputs if they are not the first states, and the parameters. Variables come in
 * that order, without the slopes if there is no Model Exchange. */
#include "export/description.h"

#include "data/text.h"
#include "equations/equations.h"
#include "export/units.h"

#include <glib.h>

typedef struct writer {
    const odl_export_plan *plan;
    bool exchange;
    size_t first_input, first_output; /* indices, which count the variables from 1 */
    GHashTable *names;                /* that have been taken; it owns them */
    GHashTable *units;                /* the names of those in `definitions` */
    odl_buffer definitions, variables;
} writer;

static void clear_writer(writer *w) {
    g_hash_table_unref(w->names);
    g_hash_table_unref(w->units);
    odl_buffer_release(&w->definitions);
    odl_buffer_release(&w->variables);
}

/* `wanted` as XML can hold it, with underscores added until no other variable has that name. */
static const char *claim_name(const writer *w, const char *wanted) {
    g_autofree char *clean = odl_text_clean(wanted);
    GString *name = g_string_new(clean);
    g_string_replace(name, "\xEF\xBF\xBE", " ", 0); /* U+FFFE and U+FFFF are no characters */
    g_string_replace(name, "\xEF\xBF\xBF", " ", 0);
    while (name->len == 0 || g_hash_table_contains(w->names, name->str))
        g_string_append_c(name, '_');
    char *claimed = g_string_free(name, FALSE);
    g_hash_table_add(w->names, claimed);
    return claimed;
}

/* Leaves the element Real open. `unit` may be NULL. */
static void open_variable(writer *w, const char *name, size_t reference, const char *attributes,
                          const odl_unit *unit, bool per_second) {
    g_autofree char *escaped = g_markup_escape_text(name, -1);
    odl_markup_add(&w->variables,
                   "    <ScalarVariable name=\"%s\" valueReference=\"%zu\"%s>\n      <Real",
                   escaped, reference, attributes);
    if (!unit || (per_second && w->plan->time_unit == ODL_UNIT_UNKNOWN))
        return;
    char *text = !per_second               ? g_strdup(unit->name)
                 : strchr(unit->name, '/') ? g_strdup_printf("(%s)/s", unit->name)
                                           : g_strdup_printf("%s/s", unit->name);
    odl_markup_add(&w->variables, " unit=\"%s\"", text);
    if (!g_hash_table_contains(w->units, text))
        odl_unit_define(unit, text, per_second, &w->definitions);
    g_hash_table_add(w->units, text);
}

static void close_variable(writer *w) {
    odl_markup_add(&w->variables, "/>\n    </ScalarVariable>\n");
}

/* One of the plan's variables, with its start value. */
static void write_variable(writer *w, const char *name, size_t i, size_t reference,
                           const char *attributes) {
    const odl_export_plan *plan = w->plan;
    open_variable(w, name, reference, attributes, odl_unit_in_name(plan->names[i]), false);
    odl_markup_add(&w->variables, " start=\"%s\" nominal=\"%s\"%s",
                   odl_literal(plan->defaults[i]).text,
                   odl_literal(odl_nominal(&plan->records[i])).text,
                   plan->records[i].logarithmic ? " min=\"0\"" : "");
    close_variable(w);
}

static void write_parameters(writer *w) {
    const odl_export_plan *plan = w->plan;
    const size_t first_reference =
        2 * plan->states + plan->inputs + 1 + (plan->maps_outputs ? plan->outputs : 0);
    for (size_t k = 0; k < plan->parameters; k++) {
        const odl_symbol *symbol = odl_parameter_symbol(plan->model->equations, k);
        open_variable(w, claim_name(w, symbol->name), first_reference + k,
                      " causality=\"parameter\" variability=\"fixed\"", NULL, false);
        odl_markup_add(&w->variables, " start=\"%s\"",
                       odl_literal(plan->model->parameters[k]).text);
        if (isfinite(symbol->low))
            odl_markup_add(&w->variables, " min=\"%s\"", odl_literal(symbol->low).text);
        if (isfinite(symbol->high))
            odl_markup_add(&w->variables, " max=\"%s\"", odl_literal(symbol->high).text);
        close_variable(w);
    }
}

static void write_variables(writer *w) {
    const odl_export_plan *plan = w->plan;
    const size_t n = plan->states, time = 2 * n + plan->inputs;
    const size_t columns_among_states = plan->maps_outputs ? 0 : plan->outputs;
    g_autofree const char **names = g_new0(const char *, plan->variables);
    /* The data's columns choose first. */
    for (size_t i = 0; i < plan->outputs; i++)
        names[plan->arguments + i] = claim_name(w, plan->names[plan->arguments + i]);
    for (size_t i = n; i < n + plan->inputs; i++)
        names[i] = claim_name(w, plan->names[i]);

    for (size_t i = 0; i < n; i++) {
        const bool is_column = i < columns_among_states;
        names[i] = is_column ? names[plan->arguments + i] : claim_name(w, plan->names[i]);
        write_variable(w, names[i], i, i,
                       is_column ? " causality=\"output\" initial=\"exact\""
                                 : " causality=\"local\" initial=\"exact\"");
    }
    for (size_t i = 0; w->exchange && i < n; i++) {
        g_autofree char *name = g_strconcat("der(", names[i], ")", NULL);
        open_variable(w, claim_name(w, name), n + i, "", odl_unit_in_name(plan->names[i]), true);
        odl_markup_add(&w->variables, " derivative=\"%zu\"", i + 1);
        close_variable(w);
    }
    /* An importer holds a discrete input between its samples, and interpolates a continuous one. */
    for (size_t i = n; i < n + plan->inputs; i++)
        write_variable(w, names[i], i, n + i,
                       plan->model->hold == ODL_HOLD_ZERO || plan->records[i].timing.is_dose
                           ? " causality=\"input\" variability=\"discrete\""
                           : " causality=\"input\" variability=\"continuous\"");
    open_variable(w, claim_name(w, "time"), time, " causality=\"independent\"",
                  plan->time_unit == ODL_UNIT_UNKNOWN ? NULL : &odl_second, false);
    close_variable(w);
    for (size_t i = plan->arguments; plan->maps_outputs && i < plan->variables; i++)
        write_variable(w, names[i], i, time + 1 + i - plan->arguments,
                       " causality=\"output\" initial=\"approx\"");
} /* NOLINT(clang-analyzer-unix.Malloc): g_autofree frees `names` */

/* Lists what reaches an output at once: the states under Model Exchange, and the inputs that have a
 * direct term and no delay. A feedback loop through any other input is not algebraic. */
static void list_dependencies(const writer *w, size_t output, odl_buffer *out) {
    const odl_export_plan *plan = w->plan;
    const odl_graph *graph = &plan->graph;
    g_autofree bool *needed = g_new0(bool, graph->node_count + plan->arguments);
    bool *is_read = needed + graph->node_count;
    odl_graph_mark_needed(graph, (odl_function){1, plan->measure.nodes + output}, needed);
    for (size_t k = 0; k < graph->node_count; k++) {
        const odl_node node = graph->nodes[k];
        if (needed[k] && node.op == ODL_OP_STATE)
            is_read[node.a] = w->exchange;
        if (needed[k] && node.op == ODL_OP_INPUT)
            is_read[plan->places[node.a]] = plan->records[plan->places[node.a]].timing.delay == 0;
    }
    for (size_t i = 0, listed = 0; i < plan->states + plan->inputs; i++)
        if (is_read[i])
            odl_markup_add(out, "%s%zu", listed++ > 0 ? " " : "",
                           i < plan->states ? i + 1 : w->first_input + i - plan->states);
}

static void list_unknowns(size_t first, size_t count, odl_buffer *out) {
    for (size_t index = first; index < first + count; index++)
        odl_markup_add(out, "      <Unknown index=\"%zu\"/>\n", index);
}

static void write_structure(const writer *w, odl_buffer *out) {
    const odl_export_plan *plan = w->plan;
    odl_markup_add(out, "  <ModelStructure>\n    <Outputs>\n");
    for (size_t i = 0; i < plan->outputs; i++) {
        odl_markup_add(out, "      <Unknown index=\"%zu\" dependencies=\"", w->first_output + i);
        list_dependencies(w, i, out);
        odl_markup_add(out, "\"/>\n");
    }
    odl_markup_add(out, "    </Outputs>\n");
    if (w->exchange) {
        odl_markup_add(out, "    <Derivatives>\n");
        list_unknowns(plan->states + 1, plan->states, out);
        odl_markup_add(out, "    </Derivatives>\n");
    }
    if (w->exchange || plan->maps_outputs) {
        odl_markup_add(out, "    <InitialUnknowns>\n");
        list_unknowns(plan->states + 1, w->exchange ? plan->states : 0, out);
        list_unknowns(w->first_output, plan->maps_outputs ? plan->outputs : 0, out);
        odl_markup_add(out, "    </InitialUnknowns>\n");
    }
    odl_markup_add(out, "  </ModelStructure>\n");
}

static void write_interface(const odl_export_plan *plan, const char *element, const char *abilities,
                            odl_buffer *out) {
    odl_markup_add(out,
                   "  <%s modelIdentifier=\"%s\"\n    %s\n"
                   "    canGetAndSetFMUstate=\"true\" canSerializeFMUstate=\"true\"\n"
                   "    providesDirectionalDerivative=\"true\">\n"
                   "    <SourceFiles>\n      <File name=\"model.c\"/>\n"
                   "      <File name=\"fmu.c\"/>\n    </SourceFiles>\n  </%s>\n",
                   element, plan->name, abilities, element);
}

/* The step that a master should take, or 0 if any will do. Most masters hold the inputs over each
 * of their steps. That delays a line by half a step, so under a linear hold they need many a row.
 */
static double communication_step(const odl_export_plan *plan) {
    enum { STEPS_ALONG_A_LINE = 100, ROWS_PER_TIME_SCALE = 10 /* a guess, for lack of rows */ };
    if (plan->inputs == 0 || plan->samples_inputs)
        return plan->step;
    const double row = plan->interval > 0 ? plan->interval
                       : plan->step > 0   ? plan->step
                                          : plan->model->time_scale / ROWS_PER_TIME_SCALE;
    if (plan->model->hold == ODL_HOLD_LINEAR)
        return row / STEPS_ALONG_A_LINE;
    return plan->step > 0 ? fmin(plan->step, row) : row;
}

static void write_experiment(const odl_export_plan *plan, odl_buffer *out) {
    /* An interval is a difference of two times, and has lost the last digits of a round number. */
    enum { STEP_DIGITS = 12 };
    const double seconds = odl_seconds_per_unit(plan), step = communication_step(plan);
    odl_markup_add(out, "  <DefaultExperiment startTime=\"%s\" stopTime=\"%s\"",
                   odl_literal(plan->start_time * seconds).text,
                   odl_literal(plan->stop_time * seconds).text);
    if (step > 0)
        odl_markup_add(out, " stepSize=\"%s\"",
                       odl_literal(step == plan->step
                                       ? step * seconds
                                       : odl_round_to_digits(step * seconds, STEP_DIGITS))
                           .text);
    odl_markup_add(out, "/>\n");
}

static void write_element(const char *element, const odl_buffer *content, odl_buffer *out) {
    out->failed |= content->failed;
    if (content->size == 0)
        return;
    odl_markup_add(out, "  <%s>\n", element);
    odl_buffer_add(out, content->bytes, content->size);
    odl_markup_add(out, "  </%s>\n", element);
}

void odl_description_write(const odl_export_plan *plan, const char *guid, odl_buffer *out) {
    const bool exchange = plan->verdict == ODL_INDEPENDENT;
    const size_t first_input = (exchange ? 2 : 1) * plan->states + 1;
    __attribute__((cleanup(clear_writer)))
    writer w = {.plan = plan,
                .exchange = exchange,
                .first_input = first_input,
                .first_output = plan->maps_outputs ? first_input + plan->inputs + 1 : 1,
                .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                .units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    write_variables(&w);
    write_parameters(&w);
    odl_markup_add(out,
                   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                   "<fmiModelDescription fmiVersion=\"2.0\" modelName=\"%s\" guid=\"%s\"\n"
                   "  description=\"A Neural ODE (%s), locked to %s\"\n"
                   "  generationTool=\"odelock %s\" variableNamingConvention=\"flat\" "
                   "numberOfEventIndicators=\"0\">\n",
                   plan->name, guid, odl_verdict_names()[plan->verdict], plan->model->solver.method,
                   odl_version());
    /* Delayed inputs are recorded, and doses looked for, at the end of each of the importer's
     * steps. */
    if (exchange)
        write_interface(plan, "ModelExchange",
                        plan->history > 0 || plan->model->jump.count > 0
                            ? "completedIntegratorStepNotNeeded=\"false\""
                            : "completedIntegratorStepNotNeeded=\"true\"",
                        out);
    write_interface(plan, "CoSimulation",
                    "canHandleVariableCommunicationStepSize=\"true\" canInterpolateInputs=\"true\"",
                    out);
    write_element("UnitDefinitions", &w.definitions, out);
    odl_markup_add(out, "  <LogCategories>\n    <Category name=\"logStatusError\"/>\n"
                        "  </LogCategories>\n");
    write_experiment(plan, out);
    write_element("ModelVariables", &w.variables, out);
    write_structure(&w, out);
    odl_markup_add(out, "</fmiModelDescription>\n");
}
