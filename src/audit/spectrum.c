#include "audit/spectrum.h"

#include "audit/stability.h"
#include "base/error.h"
#include "kernel/kernels.h"

#include <lapacke.h>

enum { MOST_MODES = 400, MOST_STATES = 512, MOST_SLOW_POINTS = 24, SCRATCH_PER_STATE = 64 };

/* One lane's worth of memory for linearising a field. */
typedef struct probe {
    const odl_field *field;
    void *work, *saved;
    double *time, *state, *inputs, *slopes;
    double *jacobian, *re, *im, *scratch;
} probe;

static probe create_probe(const odl_field *field, odl_arena *arena) {
    const size_t n = field->states;
    return (probe){.field = field,
                   .work = field->methods->create_work(field, 1, arena),
                   .saved = ODL_NEW(arena, char, field->methods->saved_bytes(field, 1)),
                   .time = ODL_NEW(arena, double, odl_padded(1)),
                   .state = ODL_NEW(arena, double, odl_padded(n)),
                   .inputs = ODL_NEW(arena, double, odl_padded(field->inputs)),
                   .slopes = ODL_NEW(arena, double, odl_padded(n)),
                   .jacobian = ODL_NEW(arena, double, odl_padded(n * n)),
                   .re = ODL_NEW(arena, double, n),
                   .im = ODL_NEW(arena, double, n),
                   .scratch = ODL_NEW(arena, double, (SCRATCH_PER_STATE * n))};
}

static bool linearise(const probe *p, const odl_trajectory *trajectory, size_t output) {
    const odl_field *field = p->field;
    *p->time = trajectory->times[output];
    odl_copy(p->state, trajectory->states + output * field->states, field->states);
    for (size_t i = 0; i < field->inputs; i++)
        p->inputs[i] = odl_signal_value(
            trajectory->signal, odl_signal_piece_at(trajectory->signal, *p->time), i, *p->time);
    const odl_points at = {1, p->time, p->state, p->inputs};
    return field->methods->evaluate(field, p->work, &at, p->saved, p->slopes) &&
           field->methods->linearise(field, p->work, 1, p->saved, 0,
                                     &(odl_jacobians){.by_state = p->jacobian});
}

/* A point whose Jacobian has no eigenvalues to be found is left out. LAPACK reads the matrix as its
 * transpose, which has the same ones. */
static void append_eigenvalues(const probe *p, odl_eigenvalues *found) {
    const size_t n = found->states;
    const lapack_int size = (lapack_int)n;
    if (!odl_all_finite(p->jacobian, n * n))
        return;
    const lapack_int info =
        LAPACKE_dgeev_work(LAPACK_COL_MAJOR, 'N', 'N', size, p->jacobian, size, p->re, p->im, NULL,
                           1, NULL, 1, p->scratch, SCRATCH_PER_STATE * size);
    for (size_t i = 0; i < n; i++)
        found->values[found->points * n + i] = (odl_complex){p->re[i], p->im[i]};
    found->points += info == 0;
}

odl_status odl_eigenvalues_find(odl_audit_target *target, odl_eigenvalues *found,
                                odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    /* The model's own run is the one that follows the data, as a rule. */
    const odl_run *run = odl_target_runs_wild(target) ? &target->reference.run : &target->own;
    const size_t n = target->model->graph.states;
    *found = (odl_eigenvalues){.states = n, .segment_span = odl_run_span(run) / (double)run->count};
    if (n > MOST_STATES)
        return ODL_OK;
    const size_t points =
        odl_min(odl_divide_up(MOST_MODES, n),
                odl_min(run->rows, target->model->callback ? MOST_SLOW_POINTS : SIZE_MAX));
    const odl_field *field = odl_model_system(target->model, ODL_F64, false, &arena).slope;
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const probe p = create_probe(field, &arena);
    found->values = ODL_NEW(&target->arena, odl_complex, (points * n));
    if (arena.failed || !found->values)
        return ODL_OUT_OF_MEMORY(error);
    const odl_trajectory *segment = run->trajectories;
    for (size_t point = 0, first_row = 0; point < points; point++) {
        const size_t row = point * run->rows / points;
        while (row >= first_row + segment->count)
            first_row += segment++->count;
        if (!linearise(&p, segment, row - first_row))
            return ODL_FAIL(error, ODL_ERROR_CALLBACK, "the callback reported a failure");
        append_eigenvalues(&p, found);
    }
    return ODL_OK;
}

static odl_complex times_step(odl_complex lambda, double step) {
    return (odl_complex){step * lambda.re, step * lambda.im};
}

bool odl_eigenvalues_upset(const odl_eigenvalues *eigenvalues, const odl_solver *solver,
                           double step) {
    const odl_stability method = odl_stability_of(solver);
    double excess = 0; /* the logarithm of the unwarranted growth in a step, summed over points */
    for (size_t point = 0; point < eigenvalues->points; point++) {
        double worst = 0;
        for (size_t i = 0; i < eigenvalues->states; i++) {
            const odl_complex z =
                times_step(eigenvalues->values[point * eigenvalues->states + i], step);
            if (!odl_stability_holds(&method, z))
                worst = fmax(worst, log(odl_stability_growth(&method, z)) - fmax(z.re, 0));
        }
        excess += worst;
    }
    return excess * eigenvalues->segment_span / step > log(2) * (double)eigenvalues->points;
}

odl_status odl_spectrum_create(const odl_eigenvalues *eigenvalues, const odl_solver *solver,
                               double step, odl_arena *arena, odl_spectrum *spectrum,
                               odl_error *error) {
    const odl_stability method = odl_stability_of(solver);
    const size_t count = eigenvalues->points * eigenvalues->states;
    odl_mode *modes = ODL_NEW(arena, odl_mode, count);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    *spectrum = (odl_spectrum){.step = step, .mode_count = count, .modes = modes};
    for (size_t m = 0; m < count; m++) {
        const odl_complex z = times_step(eigenvalues->values[m], step);
        const bool inside = odl_stability_holds(&method, z);
        modes[m] = (odl_mode){z, odl_stability_growth(&method, z), inside, !inside && z.re < 0};
        spectrum->unstable_count += modes[m].unstable;
    }
    return odl_stability_region(&method, arena, spectrum, error);
}
