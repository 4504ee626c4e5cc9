/* Turns one file's rows into series. */
#ifndef ODL_DATA_SPLIT_H
#define ODL_DATA_SPLIT_H

#include "data/rows.h"

/* Adds the series to `data` in the order of their labels, and lends it the rows' values. The file's
 * name becomes part of theirs if `among_files`. */
odl_status odl_split_rows(const odl_sheet *sheet, const odl_roles *roles, odl_rows *rows,
                          size_t state_rows, bool among_files, odl_data *data, odl_error *error);

#endif
