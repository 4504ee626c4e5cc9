#include "band.h"

#include "describe.h"
#include "print.h"

enum { PARTS = 3 };
static const char *const part_names[PARTS] = {"low", "high", "sd"};

static const double *part_of(const odl_band *band, size_t part) {
    return (const double *[PARTS]){band->low, band->high, band->deviation}[part];
}

odl_status make_room_for_band(odl_band *band, size_t rows, size_t states, odl_error *error) {
    double **const parts[PARTS] = {&band->low, &band->high, &band->deviation};
    for (size_t part = 0; band->level > 0 && part < PARTS; part++)
        TRY(new_numbers(rows, states, parts[part], error));
    return ODL_OK;
}

odl_status join_band(odl_columns columns, size_t rows, double *states, const odl_band *band,
                     banded *joined, odl_error *error) {
    *joined = (banded){columns, states};
    if (band->level == 0)
        return ODL_OK;
    const size_t count = columns.state_count, width = (1 + PARTS) * count;
    const char **names = keep(g_new(const char *, width));
    joined->columns.states = names;
    joined->columns.state_count = width;
    TRY(new_numbers(rows, width, &joined->values, error));
    for (size_t c = 0; c < width; c++) {
        const size_t state = c < count ? c : (c - count) / PARTS, part = (c - count) % PARTS;
        const double *from = c < count ? states : part_of(band, part);
        names[c] = c < count ? columns.states[c]
                             : format_text("%s_%s", columns.states[state], part_names[part]);
        for (size_t r = 0; r < rows; r++)
            joined->values[r * width + c] = from[r * count + state];
    }
    return ODL_OK;
}

void put_band(json_t *runs, const odl_columns *columns, const odl_data *data, size_t rows,
              const odl_band *band) {
    for (size_t s = 0; band->level > 0 && s < json_array_size(runs); s++) {
        const odl_series series = data ? *odl_data_series(data, s) : (odl_series){.rows = rows};
        for (size_t part = 0; part < PARTS; part++)
            put(json_array_get(runs, s), part_names[part],
                columns_json(columns->states, columns->state_count,
                             part_of(band, part) + series.first_row * columns->state_count,
                             series.rows, series.given_at));
    }
}
