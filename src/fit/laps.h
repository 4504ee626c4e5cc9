/* Rows that repeat earlier ones: the laps of a periodic input, and series that replay a test.
 * A model's misfit comes back in every copy. So copies overstate the evidence for a large model,
 * and held-out rows cannot tell a law from a path that was learnt by heart. */
#ifndef ODL_FIT_LAPS_H
#define ODL_FIT_LAPS_H

#include "model/scaled.h"

/* Each series up to where it only repeats itself, without the series that replay an earlier one. It
 * is empty unless that leaves out many rows. The data have inputs. The caller checks the arena. */
odl_row_ranges odl_without_copies(const odl_data *data, odl_arena *arena);

#endif
