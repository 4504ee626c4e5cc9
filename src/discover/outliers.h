/* Faulty cells, which a formula must not be bent to. */
#ifndef ODL_DISCOVER_OUTLIERS_H
#define ODL_DISCOVER_OUTLIERS_H

#include "equations/equations.h"

#include <odelock/fit.h>

typedef ODL_LIST(odl_outlier) odl_outliers;

/* The network has seen only some rows. In each column where it has set cells aside, these are the
 * tall spikes among all. The caller checks the arena. */
odl_outliers odl_outliers_like(const odl_data *data, const odl_fit_summary *network,
                               odl_arena *arena);

#endif
