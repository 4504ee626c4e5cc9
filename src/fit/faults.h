/* Faulty cells: those that a column shows by itself, and those that a model's runs show. */
#ifndef ODL_FIT_FAULTS_H
#define ODL_FIT_FAULTS_H

#include "fit/screening.h"

/* Each of these adds to the screening's outliers, which then live in `arena`. */

/* Codes, stuck sensors and the outputs' gross spikes. It also finds the outputs that repeat their
 * readings. */
odl_status odl_screen_cells(const odl_data *data, odl_arena *arena, odl_screening *screening,
                            odl_error *error);

/* These may be true doses, which only a fit can tell. */
odl_status odl_screen_input_spikes(const odl_data *data, odl_arena *arena, odl_screening *screening,
                                   odl_error *error);

/* Those that a trained candidate's runs over `ranges` show, if they matter to it. */
odl_status odl_screen_residuals(const odl_candidate *candidate, odl_row_ranges ranges,
                                odl_arena *arena, odl_screening *screening, odl_error *error);

#endif
