/* What the public API tells of a model. */
#include "model/architecture.h"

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
    return call < model->graph.call_count ? model->graph.calls[call].layout.network
                                          : (odl_network){.precision = model->precision};
}

odl_model_info odl_model_describe(const odl_model *model) {
    const odl_network output = network_of(model, ODL_OUTPUT_CALL);
    return (odl_model_info){.columns = model->columns,
                            .order = model->graph.states,
                            .hidden_states = odl_model_hidden_states(model),
                            .network = network_of(model, ODL_SLOPE_CALL),
                            .output_width = output.layer_count > 0 ? output.layers[0] : 0,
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
                            .unfinished = model->unfinished};
}

odl_column_info odl_model_column(const odl_model *model, size_t column) {
    const odl_column_record *record = &model->records[column];
    return (odl_column_info){record->logarithmic, record->has_skill, record->timing.delay};
}
