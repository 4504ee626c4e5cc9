#include "predict/gap.h"

#include "solver/clock.h"

static odl_gap deciding_gap(const odl_gauge *gauge) {
    odl_gap worst = {gauge->gaps[0], gauge->tolerances[0], 0};
    for (size_t i = 1; i < gauge->outputs; i++) {
        const odl_gap gap = {gauge->gaps[i], gauge->tolerances[i], i};
        worst = odl_gap_share(gap) > odl_gap_share(worst) ? gap : worst;
    }
    return worst;
}

odl_gap odl_gap_between(const odl_gauge *gauge, const odl_run *a, const odl_run *b) {
    double *gaps = gauge->gaps;
    odl_fill(gaps, 0, gauge->outputs);
    for (size_t k = 0; k < a->count; k++) {
        const odl_targets targets =
            odl_targets_of(&b->trajectories[k], a->model->columns.state_count);
        for (size_t row = 0; row < targets.rows; row++) {
            for (size_t c = 0; c < targets.outputs; c++) {
                const size_t i = odl_output_of(gauge->pools, c);
                gaps[i] += odl_square(odl_residual(&a->trajectories[k], &targets, row, c) /
                                      gauge->spreads[i]);
            }
        }
    }
    for (size_t i = 0; i < gauge->outputs; i++)
        gaps[i] = isnan(gaps[i]) ? INFINITY : sqrt(gaps[i] / (gauge->columns[i] * (double)a->rows));
    return deciding_gap(gauge);
}

odl_gap odl_gap_infinite(const odl_gauge *gauge) {
    odl_fill(gauge->gaps, INFINITY, gauge->outputs);
    return deciding_gap(gauge);
}

void odl_gap_record(odl_gap gap, odl_model *model) {
    model->gap = gap.value;
    model->tolerance = gap.tolerance;
    model->verdict = odl_gap_verdict(gap);
}

double odl_effective_step(const odl_trajectory *trajectories, size_t count, double step) {
    double time = 0, weighted = 0;
    for (size_t k = 0; step > 0 && k < count; k++) {
        const odl_trajectory *trajectory = &trajectories[k];
        const double last = trajectory->times[trajectory->count - 1];
        odl_clock clock =
            odl_clock_start(trajectory->signal, step, trajectory->origin, trajectory->start_time);
        while (clock.time < last - odl_clock_slack(&clock)) {
            /* Up to the next break: whole steps, and perhaps one cut short. */
            const bool breaks = clock.next_break <= last;
            const double span = (breaks ? clock.next_break : last) - clock.time;
            const double cut = breaks ? fmod(span, step) : 0;
            weighted += (span - cut) * step + cut * cut;
            time += span;
            odl_clock_advance(&clock, breaks ? clock.next_break : last);
        }
    }
    return time > 0 ? weighted / time : step;
}
