/* What torchdiffeq can make of a locked solver. docs/methods.md lists where the two differ. */
#include "export/odeint.h"

#include <glib.h>
#include <math.h>

/* Solves this tight agree with each other far within any model's tolerance. */
static const double TIGHT_RTOL = 1e-7, TIGHT_ATOL = 1e-9;

static bool has_same_steps(const odl_export_plan *plan) {
    static const char *const same[] = {"euler", "midpoint", "rk4", "heun2", "heun3", NULL};
    const odl_solver *solver = &plan->model->solver;
    /* Its Adams method always ramps up from three slopes, and cannot restart as ours does. */
    if (plan->scheme.method->family == ODL_ADAMS_BASHFORTH)
        return plan->scheme.adams.fewest == 3 && plan->inputs == 0;
    return solver->step > 0 && g_strv_contains(same, solver->method);
}

/* Its tolerances apply to unscaled states, and must be no looser for any of them. */
static odl_odeint accurate_solver(const odl_export_plan *plan) {
    const odl_solver *solver = &plan->model->solver;
    double least_scale = INFINITY, least_share = 1;
    for (size_t i = 0; i < plan->states; i++) {
        const odl_column_record *record = &plan->records[i];
        least_scale = fmin(least_scale, record->scale);
        least_share = fmin(least_share, record->scale / fabs(record->offset));
    }
    const bool adaptive = plan->scheme.adaptive;
    const double rtol = adaptive ? fmin(solver->rtol, TIGHT_RTOL) : TIGHT_RTOL;
    const double atol = adaptive ? fmin(solver->atol, TIGHT_ATOL) : TIGHT_ATOL;
    return (odl_odeint){.method = "dopri5",
                        .rtol = odl_round_to_digits(fmax(rtol * least_share, 1e-14), 3),
                        .atol = odl_round_to_digits(atol * least_scale, 3)};
}

odl_odeint odl_odeint_choose(const odl_export_plan *plan) {
    const odl_solver *solver = &plan->model->solver;
    if (has_same_steps(plan))
        return (odl_odeint){.method = solver->method,
                            .step_size = plan->step,
                            .max_order = solver->adams_order > 0 ? solver->adams_order + 1 : 0,
                            .exact = true};
    const bool is_tight =
        plan->scheme.adaptive && solver->rtol <= TIGHT_RTOL && solver->atol <= TIGHT_RTOL;
    if (plan->verdict == ODL_INDEPENDENT || (plan->verdict == ODL_UNAUDITED && is_tight))
        return accurate_solver(plan);
    return (odl_odeint){0};
}

void odl_odeint_write(const odl_odeint *odeint, odl_buffer *out) {
    if (!odeint->method) {
        odl_markup_add(out, "null");
        return;
    }
    odl_markup_add(out, "{\"method\": \"%s\", ", odeint->method);
    if (!odeint->exact) {
        odl_markup_add(out, "\"rtol\": %g, \"atol\": %g}", odeint->rtol, odeint->atol);
        return;
    }
    odl_markup_add(out, "\"options\": {\"step_size\": %s", odl_literal(odeint->step_size).text);
    if (odeint->max_order > 0)
        odl_markup_add(out, ", \"max_order\": %d", odeint->max_order);
    odl_markup_add(out, "}}");
}

static const char *limits_of_exact(const odl_export_plan *plan) {
    if (plan->model->equations)
        return "odeint() alone knows nothing of the equations' starts, doses or inputs. solve() "
               "does, and takes the locked solver's steps.";
    if (plan->has_logarithms || plan->history > 0)
        return "odeint() alone knows nothing of the model's logarithms or delays. solve() does, "
               "and takes the locked solver's steps.";
    if (plan->inputs > 0)
        return "odeint() alone steps across changes of the inputs, and draws straight lines "
               "between steps. solve() does neither, and takes the locked solver's steps.";
    if (plan->scheme.adams.most > 0)
        return "odeint() gives the locked solver's results at whole steps alone, and solve() "
               "refuses other times.";
    if (plan->scheme.method->order > 1)
        return "odeint() gives the locked solver's results at whole steps, and draws straight "
               "lines between them. solve() gives them at any time.";
    return "";
}

char *odl_odeint_remark(const odl_export_plan *plan, const odl_odeint *odeint) {
    if (odeint->exact)
        return g_strdup(limits_of_exact(plan));
    const char *consequence =
        odeint->method && plan->verdict == ODL_INDEPENDENT
            ? "The model passed its audit, so these accurate settings agree with it to the audit's "
              "tolerance."
        : odeint->method ? "Both are accurate, and agree to about their tolerances."
        : plan->verdict == ODL_DEPENDENT
            ? "The model depends on its solver, so no odeint arguments give its results. Repair it "
              "first, or export it as C."
            : "The model may depend on its solver, so there are no odeint arguments. Export it "
              "with data, to audit it.";
    return g_strdup_printf("torchdiffeq cannot take the steps of the locked %s. %s",
                           plan->model->solver.method, consequence);
}
