/* A MATLAB file as a frame. */
#ifndef ODL_DATA_MATLAB_H
#define ODL_DATA_MATLAB_H

#include "base/arena.h"
#include "data/stream.h"

/* Each real vector is a column, and so is each column of a matrix, also within structs. The frame
 * has the length of the variable called `wanted`, which may be NULL, or else the length that covers
 * the most numbers. Other variables become ODL_CELLS_OTHER. It all lives in `arena`. */
odl_status odl_matlab_read(odl_stream *stream, const char *wanted, odl_arena *arena,
                           odl_frame *frame, odl_error *error);

#endif
