/* What the public API tells of a model. */
#include "model/architecture.h"
#include "model/of_equations.h"

#include <glib.h>

/* Whether any output depends directly on an input. */
static bool has_feedthrough(const odl_model *model) {
    ODL_SCOPED_ARENA(arena);
    bool *needed = ODL_NEW(&arena, bool, model->graph.node_count), any = false;
    if (needed)
        odl_graph_mark_needed(&model->graph, model->outputs, needed);
    for (size_t k = 0; needed && k < model->graph.node_count; k++)
        any |= needed[k] && model->graph.nodes[k].op == ODL_OP_INPUT;
    return any;
}

static odl_network network_of(const odl_model *model, size_t call) {
    const odl_graph *graph = &model->graph;
    if (call >= graph->call_count)
        return (odl_network){.precision = model->precision};
    const odl_function arguments = graph->calls[call].arguments;
    odl_network network = graph->calls[call].network;
    for (size_t i = 0; i < arguments.count; i++)
        network.cubed_states |= graph->nodes[arguments.nodes[i]].op == ODL_OP_CUBE;
    return network;
}

/* Whether it is none of the models of architecture.h, and has no equations either. */
static bool is_traced(const odl_model *model) {
    const odl_graph *graph = &model->graph;
    if (model->equations || model->outputs.count > 0)
        return false;
    bool is_plain = graph->call_count == 1;
    const bool is_affine_call = is_plain && graph->calls[0].network.layer_count == 0;
    for (size_t k = 0; k < graph->node_count; k++) {
        const odl_node node = graph->nodes[k];
        const bool cubes_a_state =
            node.op == ODL_OP_CUBE && graph->nodes[node.a].op == ODL_OP_STATE;
        is_plain &= odl_op_describe(node.op).operands == 0 || cubes_a_state ||
                    (is_affine_call && odl_term_degree(graph, k) > 1);
    }
    return !is_plain;
}

/* Of a slope that is a polynomial, or 0. */
static size_t degree_of(const odl_model *model) {
    const bool is_general = model->callback || model->equations || is_traced(model);
    const size_t degree = is_general ? 0 : odl_call_degree(&model->graph, ODL_SLOPE_CALL);
    return degree > 1 ? degree : 0;
}

bool odl_model_is_linear(const odl_model *model) {
    bool is_linear =
        !model->callback && !model->equations && !is_traced(model) && degree_of(model) == 0;
    for (size_t call = 0; call < model->graph.call_count; call++)
        is_linear &=
            network_of(model, call).layer_count == 0 && !network_of(model, call).cubed_states;
    for (size_t i = 0; i < model->columns.state_count; i++)
        is_linear &= !model->records[i].logarithmic;
    return is_linear;
}

odl_model_info odl_model_describe(const odl_model *model) {
    const odl_network output = network_of(model, ODL_OUTPUT_CALL);
    const bool is_general = model->equations || is_traced(model);
    return (odl_model_info){.columns = model->columns,
                            .order = model->graph.states,
                            .hidden_states = odl_model_hidden_states(model),
                            .network = network_of(model, ODL_SLOPE_CALL),
                            .degree = degree_of(model),
                            .output_width =
                                output.layer_count > 0 && !is_general ? output.layers[0] : 0,
                            .feedthrough = has_feedthrough(model),
                            .parameters = model->graph.parameters,
                            .solver = model->solver,
                            .effective_step = model->effective_step,
                            .hold = model->hold,
                            .warmup = model->warmup,
                            .error = model->error,
                            .horizon = model->horizon,
                            .verdict = model->verdict,
                            .gap = model->gap,
                            .tolerance = model->tolerance,
                            .unfinished = model->unfinished,
                            .has_bands = model->uncertainty != NULL,
                            .has_equations = model->equations != NULL,
                            .starts_itself = odl_model_starts_itself(model),
                            .is_traced = is_traced(model),
                            .network_count = is_general ? model->graph.call_count : 0,
                            .estimate_count = odl_estimate_count(model->equations)};
}

/* In a model of architecture.h, an input acts only as an argument of a network. */
bool odl_model_ignores(const odl_model *model, size_t input) {
    if (model->callback || model->equations || model->graph.call_count == 0 || is_traced(model))
        return false;
    for (size_t c = 0; c < model->graph.call_count; c++) {
        const odl_function arguments = model->graph.calls[c].arguments;
        for (size_t k = 0; k < arguments.count; k++) {
            const odl_node node = model->graph.nodes[arguments.nodes[k]];
            if (node.op == ODL_OP_INPUT && node.a == input)
                return false;
        }
    }
    return true;
}

odl_column_info odl_model_column(const odl_model *model, size_t column) {
    const odl_column_record *record = &model->records[column];
    const size_t outputs = model->columns.state_count;
    return (odl_column_info){record->logarithmic, record->has_skill, record->timing.delay,
                             record->timing.is_dose,
                             column >= outputs && odl_model_ignores(model, column - outputs)};
}

static void describe_equations(const odl_model_info *model, char *text, size_t size) {
    const odl_network *network = &model->network;
    g_autoptr(GString) form = g_string_new(model->has_equations ? "equations" : "a traced graph");
    if (model->network_count > 0)
        g_string_append_printf(form, " with %zu network%s of ", model->network_count,
                               model->network_count == 1 ? ""
                               : model->is_traced        ? "s, the first"
                                                         : "s");
    for (size_t l = 0; l < network->layer_count; l++)
        g_string_append_printf(form, "%s%zu", l > 0 ? "," : "", network->layers[l]);
    if (model->network_count > 0)
        g_string_append_printf(
            form, "%s%s units", network->layer_count > 0 ? " " : "",
            network->layer_count > 0 ? odl_activation_names()[network->activation] : "no hidden");
    g_snprintf(text, size, "%s; %zu parameter%s", form->str, model->parameters,
               model->parameters == 1 ? "" : "s");
}

void odl_model_describe_form(const odl_model_info *model, char *text, size_t size) {
    if (model->has_equations || model->is_traced) {
        describe_equations(model, text, size);
        return;
    }
    const odl_network *network = &model->network;
    const char *activation = odl_activation_names()[network->activation];
    g_autoptr(GString) form =
        g_string_new(network->layer_count > 0  ? ""
                     : model->degree == 2      ? "none; the slope is a quadratic polynomial"
                     : model->degree == 3      ? "none; the slope is a cubic polynomial"
                     : model->degree > 3       ? "none; the slope is a polynomial"
                     : model->output_width > 0 ? "a linear slope"
                                               : "none, so the model is linear");
    for (size_t l = 0; l < network->layer_count; l++)
        g_string_append_printf(form, "%s%zu", l > 0 ? "," : "", network->layers[l]);
    if (network->layer_count > 0)
        g_string_append_printf(form, " %s units", activation);
    g_string_append(form, network->cubed_states ? " on cubed states" : "");
    g_string_append(form,
                    network->layer_count > 0 && network->linear_term ? " and a linear term" : "");
    if (model->output_width > 0)
        g_string_append_printf(form, ", with %zu %s units in the output", model->output_width,
                               activation);
    g_string_append_printf(form, "%s; %zu weight%s in %s",
                           model->feedthrough ? "; a direct term" : "", model->parameters,
                           model->parameters == 1 ? "" : "s",
                           odl_precision_names()[network->precision]);
    g_strlcpy(text, form->str, size);
}
