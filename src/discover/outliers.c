#include "discover/outliers.h"

#include "base/numbers.h"
#include "data/data.h"
#include "discover/tuning.h"
#include "fit/spikes.h"

static void add_spikes(const odl_data *data, size_t column, odl_outliers *outliers,
                       odl_arena *arena) {
    ODL_SCOPED_ARENA(scratch);
    const odl_column_trace trace = odl_column_trace_of(data, column, &scratch);
    const odl_spikes spikes = odl_find_spikes(&trace, &scratch);
    for (size_t k = 0; !scratch.failed && k < trace.count; k++) {
        const odl_outlier found = {
            trace.series[k],
            trace.rows[k],
            column,
            trace.values[k],
            odl_series_given_row(&data->series[trace.series[k]], trace.rows[k]),
            1};
        if (fabs(spikes.heights[k]) > ODL_TALL_SPIKE * spikes.range)
            ODL_APPEND(*outliers, found, arena);
    }
    arena->failed |= scratch.failed;
}

odl_outliers odl_outliers_like(const odl_data *data, const odl_fit_summary *network,
                               odl_arena *arena) {
    odl_outliers outliers = {0};
    for (size_t column = 0; column < data->info.columns.state_count; column++) {
        bool is_faulty = false;
        for (size_t k = 0; k < odl_min(network->outlier_count, ODL_LISTED_OUTLIERS); k++)
            is_faulty |= network->outliers[k].column == column;
        if (is_faulty)
            add_spikes(data, column, &outliers, arena);
    }
    return outliers;
}
