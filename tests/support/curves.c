#include "support/curves.h"

#include "base/arena.h"
#include "base/random.h"
#include "support/check.h"

#include <math.h>

odl_data *curve_data(curve shape) {
    ODL_SCOPED_ARENA(arena);
    double *times = ODL_NEW(&arena, double, shape.rows);
    double *states = ODL_NEW(&arena, double, (shape.rows * shape.states));
    odl_random random = odl_random_seeded(7, 0);
    for (size_t r = 0; r < shape.rows; r++) {
        const double t = (double)r * shape.interval;
        times[r] = t * (shape.time_unit > 0 ? shape.time_unit : 1);
        for (size_t i = 0; i < shape.states; i++)
            states[r * shape.states + i] =
                (shape.value(t, i) + shape.noise * odl_random_normal(&random)) *
                (i + 1 == shape.states && shape.last_unit > 0 ? shape.last_unit : 1);
    }
    const odl_columns columns = {.states = (const char *[]){"x", "y", "z"},
                                 .state_count = shape.states};
    odl_data *data = NULL;
    assert_ok(odl_data_create(&columns, &data, &error));
    assert_ok(odl_data_add_series(data, NULL, shape.rows, times, states, NULL, &error));
    return data;
}

double circle(double t, size_t state) {
    return state == 0 ? cos(t) : -sin(t);
}

double worst_rmse(const odl_model *model, const odl_data *data, double horizon) {
    odl_predict_options options = odl_predict_defaults();
    options.horizon = horizon;
    odl_state_score scores[3];
    assert_ok(odl_score(model, data, &options, scores, NULL, &error));
    double worst = 0;
    for (size_t i = 0; i < odl_data_describe(data).columns.state_count; i++)
        worst = scores[i].rmse <= worst ? worst : scores[i].rmse;
    return worst;
}
