/* The driver on a function that the caller's framework runs and differentiates. The tape holds all
 * that is linear in the solve, and the framework's own record holds the rest. */
#include <odelock/batch.h>

#include "base/error.h"
#include "batch/tensors.h"
#include "batch/timetable.h"
#include "solver/reverse.h"
#include "solver/rows.h"

#include <float.h>

/* Some 400 000 evaluations of an explicit method. Only what is used is ever touched. */
enum { TAPE_BYTES = 128 << 20 };

struct odl_batch_tape {
    odl_field field;
    odl_arena arena; /* owns the tape itself */
    odl_batch_function function;
    bool is_implicit;
    double direction; /* of the caller's time */
    odl_timetable timetable;
    odl_stepwise_sweep sweep;
};

static const odl_batch_tape *tape_of(const odl_field *field) {
    return (const odl_batch_tape *)field;
}

static void *create_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    (void)field, (void)lanes, (void)arena;
    return NULL;
}

/* A saved block is the caller's time, and then the states if a Jacobian will need them. */
static size_t saved_bytes(const odl_field *field, size_t lanes) {
    const size_t numbers = 1 + (tape_of(field)->is_implicit ? field->states : 0);
    return odl_round_up(lanes * numbers * sizeof(double), ODL_ALIGNMENT);
}

static double time_within_piece(const double *inputs, double direction) {
    const double time = direction * inputs[ODL_INPUT_TIME];
    return direction * odl_smaller(odl_larger(time, direction * inputs[ODL_INPUT_EARLIEST]),
                                   direction * inputs[ODL_INPUT_LATEST]);
}

static bool evaluate(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *slopes) {
    (void)work;
    const odl_batch_tape *tape = tape_of(field);
    const odl_batch_function *f = &tape->function;
    double *time = saved;
    *time = time_within_piece(at->inputs, tape->direction);
    odl_copy(time + 1, at->states, tape->is_implicit ? f->states : 0);
    odl_tensor_write(at->states, 1, f->states, f->point, f->precision, 0);
    if (!f->slope(*time, (uintptr_t)saved, f->user))
        return false;
    odl_tensor_read(f->slopes, f->precision, 0, f->states, tape->direction, slopes);
    return true;
}

static bool linearise(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians) {
    (void)work, (void)lanes, (void)lane;
    const odl_batch_function *f = &tape_of(field)->function;
    const double *time = saved;
    odl_tensor_write(time + 1, 1, f->states, f->point, f->precision, 0);
    const bool done = f->jacobian(*time, jacobians->by_state, f->user);
    for (size_t i = 0; i < f->states * f->states; i++)
        jacobians->by_state[i] *= tape_of(field)->direction;
    return done;
}

static odl_status describe_field(odl_batch_tape *tape, odl_error *error) {
    static const odl_field_methods methods = {.create_work = create_work,
                                              .saved_bytes = saved_bytes,
                                              .evaluate = evaluate,
                                              .linearise = linearise};
    odl_batch_function *f = &tape->function;
    if (f->states == 0 || !f->slope || !f->point || !f->slopes)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "an ODE needs a state and a slope function");
    ODL_TRY(odl_solver_resolve(&f->solver, 0, error));
    ODL_TRY(odl_step_rules_copy(f->rules, f->states, &tape->arena, &f->rules, error));
    const odl_method *method = odl_method_find(f->solver.method);
    tape->is_implicit =
        method->family == ODL_ADAMS_MOULTON || odl_tableau_is_implicit(method->tableau);
    if (tape->is_implicit && !f->jacobian)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s needs the Jacobian", method->name);
    if (tape->is_implicit && f->states > ODL_MAX_IMPLICIT_FUNCTION_STATES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "%s is implicit, and takes a called function with at most %d values in its "
                        "whole batch, not %zu; use an explicit method",
                        method->name, ODL_MAX_IMPLICIT_FUNCTION_STATES, f->states);
    tape->field = (odl_field){.methods = &methods,
                              .states = f->states,
                              .inputs = ODL_TIME_INPUTS,
                              .results = f->states,
                              .is_callback = true,
                              .width = 1,
                              .rounding = f->precision == ODL_F32 ? FLT_EPSILON : DBL_EPSILON};
    return ODL_OK;
}

static odl_status solve(odl_batch_tape *tape, const odl_batch_problem *problem, bool records,
                        void *outputs, odl_error *error) {
    const odl_batch_function *f = &tape->function;
    odl_arena *arena = &tape->arena;
    odl_trajectory *run = &tape->timetable.run;
    if (problem->start_count != 1)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a function's batch is all in one start");
    ODL_TRY(describe_field(tape, error));
    ODL_TRY(
        odl_timetable_create(problem, &f->solver, f->precision, arena, &tape->timetable, error));
    tape->direction = run->mirrored ? -1 : 1;
    double *start = ODL_NEW(arena, double, f->states);
    const odl_row_store rows = odl_row_store_create(run->count, f->states, 0, records, arena);
    const odl_driver_options options = {.solver = f->solver,
                                        .derivatives = records ? ODL_GRADIENT : ODL_NO_DERIVATIVES,
                                        .batch = 1,
                                        .threads = 1,
                                        .tape_bytes = TAPE_BYTES,
                                        .rules = f->rules,
                                        .steps_suit_gradient = records};
    odl_driver *driver = NULL;
    ODL_TRY(
        odl_driver_create(&(odl_system){.slope = &tape->field}, &options, arena, &driver, error));
    odl_tensor_read(problem->starts, f->precision, 0, f->states, 1, start);
    if (!odl_all_finite(start, f->states))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a start state is not finite");
    run->start = start;
    odl_row_store_lend(&rows, 0, run);
    ODL_TRY(records ? odl_driver_record(driver, run, &tape->sweep, error)
                    : odl_driver_solve(driver, run, 1, error));
    odl_timetable_write(&tape->timetable, 1, f->states, rows.states, outputs);
    return ODL_OK;
}

odl_status odl_batch_solve_function(const odl_batch_function *function,
                                    const odl_batch_problem *problem, void *outputs,
                                    odl_batch_tape **tape, odl_error *error) {
    odl_arena arena = {0};
    odl_batch_tape *made = ODL_NEW(&arena, odl_batch_tape, 1);
    if (tape)
        *tape = NULL;
    if (!made)
        return ODL_OUT_OF_MEMORY(error);
    *made = (odl_batch_tape){.arena = arena, .function = *function};
    const odl_status status = solve(made, problem, tape != NULL, outputs, error);
    if (tape && status == ODL_OK)
        *tape = made;
    else
        odl_batch_tape_free(made);
    return status;
}

void odl_batch_tape_free(odl_batch_tape *tape) {
    if (tape)
        odl_arena_release(&tape->arena);
}

void odl_batch_tape_rewind(odl_batch_tape *tape, const void *by_outputs) {
    odl_timetable_read_adjoints(&tape->timetable, 1, tape->function.states, by_outputs,
                                tape->timetable.run.state_adjoints);
    tape->sweep.tile->callback_failed = false;
    odl_stepwise_begin(&tape->sweep);
}

static bool all_zero(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != 0)
            return false;
    return true;
}

odl_status odl_batch_tape_pull(odl_batch_tape *tape, const void *by_point, size_t place,
                               void *by_result, bool *is_zero, odl_error *error) {
    const odl_batch_function *f = &tape->function;
    double *awaited = odl_stepwise_point_adjoint(&tape->sweep);
    if (awaited)
        odl_tensor_add(by_point, f->precision, 0, f->states, 1, awaited);
    const double *adjoint = odl_stepwise_advance(&tape->sweep, place);
    if (tape->sweep.tile->callback_failed)
        return ODL_FAIL(error, ODL_ERROR_CALLBACK,
                        "the callback for a Jacobian reported a failure");
    *is_zero = !adjoint || all_zero(adjoint, f->states);
    if (!*is_zero)
        odl_tensor_write(adjoint, place ? tape->direction : 1, f->states, by_result, f->precision,
                         0);
    return ODL_OK;
}
