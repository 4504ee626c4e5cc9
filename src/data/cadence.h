/* A fixed interval between rows (dt), against a column of times in the same sheet. */
#ifndef ODL_DATA_CADENCE_H
#define ODL_DATA_CADENCE_H

#include "data/split.h"

typedef struct odl_cadence {
    bool by_column;          /* the column gives the times after all */
    odl_time_unit unit;      /* of dt, if that is known or the column shows it */
    double ignored_interval; /* the column's, if it is overruled */
} odl_cadence;

/* `timed` holds the times by the column. The dt is that of the options, or else their model's. */
odl_status odl_cadence_weigh(const odl_pieces *timed, const odl_table_options *options,
                             odl_cadence *cadence, odl_error *error);

#endif
