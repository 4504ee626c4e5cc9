#include "batch/tensors.h"

#include "base/error.h"
#include "base/numbers.h"
#include "formats/graph_text.h"

static inline double cell_of(const void *tensor, odl_precision precision, size_t cell) {
    return precision == ODL_F32 ? ((const float *)tensor)[cell] : ((const double *)tensor)[cell];
}

static inline void set_cell(void *tensor, odl_precision precision, size_t cell, double value) {
    if (precision == ODL_F32)
        ((float *)tensor)[cell] = (float)value;
    else
        ((double *)tensor)[cell] = value;
}

void odl_tensor_read(const void *tensor, odl_precision precision, size_t first, size_t count,
                     double factor, double *to) {
    for (size_t i = 0; i < count; i++)
        to[i] = tensor ? factor * cell_of(tensor, precision, first + i) : 0;
}

void odl_tensor_add(const void *tensor, odl_precision precision, size_t first, size_t count,
                    double factor, double *to) {
    for (size_t i = 0; tensor && i < count; i++)
        to[i] += factor * cell_of(tensor, precision, first + i);
}

void odl_tensor_write(const double *from, double factor, size_t count, void *tensor,
                      odl_precision precision, size_t first) {
    for (size_t i = 0; tensor && i < count; i++)
        set_cell(tensor, precision, first + i, factor * from[i]);
}

void odl_tensors_to_parameters(const odl_dynamics *dynamics, const void *const *tensors,
                               double *parameters) {
    for (size_t b = 0; b < dynamics->graph.block_count; b++) {
        const odl_parameter_block block = dynamics->graph.blocks[b];
        for (size_t r = 0, cell = 0; r < block.rows; r++)
            for (size_t c = 0; c < block.columns; c++, cell++)
                parameters[odl_block_at(&block, r, c)] =
                    tensors[b] ? cell_of(tensors[b], dynamics->precision, cell) : 0;
    }
}

void odl_parameters_to_tensors(const odl_dynamics *dynamics, const double *parameters,
                               void *const *tensors) {
    for (size_t b = 0; b < dynamics->graph.block_count; b++) {
        const odl_parameter_block block = dynamics->graph.blocks[b];
        for (size_t r = 0, cell = 0; tensors[b] && r < block.rows; r++)
            for (size_t c = 0; c < block.columns; c++, cell++)
                set_cell(tensors[b], dynamics->precision, cell,
                         parameters[odl_block_at(&block, r, c)]);
    }
}

odl_status odl_dynamics_of_trace(const char *graph, odl_arena *arena, odl_dynamics *dynamics,
                                 odl_error *error) {
    ODL_TRY(odl_graph_from_text(graph, &(odl_columns){.input_count = 1}, arena, dynamics, error));
    if (dynamics->start.count > 0 || dynamics->jump.count > 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a batch's graph may have a slope alone");
    bool reads_time = false;
    for (size_t k = 0; k < dynamics->graph.node_count; k++)
        reads_time |= dynamics->graph.nodes[k].op == ODL_OP_INPUT;
    dynamics->graph.inputs = reads_time;
    return odl_model_check_size(dynamics->graph.states, 0, error);
}
