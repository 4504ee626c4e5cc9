/* The outer structure of a MATLAB file, which libmatio takes on trust: it fills what a truncated
 * file lacks with zeros, and stops unpacking a variable before its checksum. */
#ifndef ODL_DATA_MATLAB_FRAMING_H
#define ODL_DATA_MATLAB_FRAMING_H

#include "data/stream.h"

/* Refuses a file unless each variable is whole, has the right checksum and unpacks to a sane size.
 * Version 7.3 is HDF5, which makes such checks itself. */
odl_status odl_matlab_check_framing(const odl_stream *stream, int descriptor, odl_error *error);

odl_status odl_matlab_damaged(const odl_stream *stream, odl_error *error);

#endif
