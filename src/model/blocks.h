/* Blocks of parameters as the row-major arrays that files and other frameworks have. */
#ifndef ODL_MODEL_BLOCKS_H
#define ODL_MODEL_BLOCKS_H

#include "expr/graph.h"

/* Both take values [rows][columns]. */
static inline void odl_block_read(const odl_parameter_block *block, const double *parameters,
                                  double *values) {
    for (size_t r = 0; r < block->rows; r++)
        for (size_t c = 0; c < block->columns; c++)
            values[r * block->columns + c] = parameters[odl_block_at(block, r, c)];
}

static inline void odl_block_write(const odl_parameter_block *block, const double *values,
                                   double *parameters) {
    for (size_t r = 0; r < block->rows; r++)
        for (size_t c = 0; c < block->columns; c++)
            parameters[odl_block_at(block, r, c)] = values[r * block->columns + c];
}

#endif
