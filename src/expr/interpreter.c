#include "expr/interpreter.h"

#include "expr/chain.h"
#include "expr/frame.h"

#include <float.h>

/* Only Levenberg-Marquardt wants Jacobians by the weights, and it takes few of those. */
enum { MOST_LINEARISED_WEIGHTS = 1 << 14 };

odl_interpreter *odl_interpreter_create(const odl_program *program, size_t lanes,
                                        odl_arena *arena) {
    call_memory *calls = ODL_NEW(arena, call_memory, program->call_count);
    size_t most_arguments = 0;
    for (size_t c = 0; !arena->failed && c < program->call_count; c++) {
        const odl_packed_call *call = &program->calls[c];
        most_arguments = odl_max(most_arguments, call->arguments.count);
        calls[c].scratch = program->kernels->create_scratch(call->packed, lanes, arena);
        calls[c].by_argument = ODL_NEW(arena, double, (call->results * call->varying));
        if (call->parameters <= MOST_LINEARISED_WEIGHTS)
            calls[c].by_weight =
                ODL_NEW(arena, double, (call->results + 1) * odl_padded(call->parameters));
    }
    const odl_interpreter made = {
        program, calls, ODL_NEW(arena, double, odl_padded(most_arguments * lanes)),
        ODL_NEW(arena, double, odl_padded(program->chain->rows * odl_max(lanes, RESULTS_PER_PASS))),
        ODL_NEW(arena, double, program->chain->sum_count)};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

size_t odl_interpreter_saved_bytes(const odl_program *program, size_t lanes) {
    return saved_before(program, lanes, program->call_count);
}

ODL_INLINED void run_network(const odl_interpreter *interpreter, size_t lanes, size_t c,
                             void *saved, double *results) {
    const odl_packed_call *call = &interpreter->program->calls[c];
    const double *arguments = interpreter->arguments;
    interpreter->program->kernels->forward(call->packed, interpreter->calls[c].scratch, lanes,
                                           arguments, arguments + call->varying * lanes, saved,
                                           results);
}

/* A network sums its weights' gradient over all lanes, where zero times an infinite argument would
 * spoil it. So it gets zeros in place of those, and their lanes' results are made NaN afterwards.
 */
static void run_with_finite_arguments(const odl_interpreter *interpreter, size_t lanes, size_t c,
                                      void *saved, double *results) {
    const odl_packed_call *call = &interpreter->program->calls[c];
    double *arguments = interpreter->arguments;
    bool spoilt[ODL_MOST_LANES] = {0};
    for (size_t cell = 0; cell < call->arguments.count * lanes; cell++) {
        spoilt[cell % lanes] |= !isfinite(arguments[cell]);
        arguments[cell] = isfinite(arguments[cell]) ? arguments[cell] : 0;
    }
    run_network(interpreter, lanes, c, saved, results);
    for (size_t cell = 0; cell < call->results * lanes; cell++)
        results[cell] = spoilt[cell % lanes] ? NAN : results[cell];
}

/* Returns whether all are finite. A load of a whole vector would stall on these stores. */
ODL_INLINED bool gather_lone_arguments(const frame *f, const odl_packed_call *call, double *to) {
    bool all_finite = true;
    for (size_t i = 0; i < call->arguments.count; i++) {
        to[i] = *values_at(f, &call->argument_values[i]);
        all_finite &= fabs(to[i]) <= DBL_MAX;
    }
    return all_finite;
}

ODL_INLINED void call_network(const odl_interpreter *interpreter, const frame *f, size_t c,
                              double *results) {
    const odl_packed_call *call = &f->program->calls[c];
    const size_t lanes = f->lanes, count = call->arguments.count;
    double *arguments = interpreter->arguments;
    for (size_t i = 0; lanes > 1 && i < count; i++)
        scale(arguments + i * lanes, 1, values_at(f, &call->argument_values[i]), lanes);
    if (lanes == 1 ? gather_lone_arguments(f, call, arguments)
                   : f->program->arrays->all_finite(arguments, count * lanes))
        run_network(interpreter, lanes, c, saved_of_call(f, c), results);
    else
        run_with_finite_arguments(interpreter, lanes, c, saved_of_call(f, c), results);
}

/* A group's members, and where their results go. */
typedef struct members {
    const odl_operands *first;
    size_t count;
    double *results;
} members;

ODL_INLINED void load(const frame *f, members m, const double *variables) {
    const double *from = variables + m.first->index * f->lanes;
    ODL_AS_VECTORS for (size_t i = 0; i < m.count * f->lanes; i++) m.results[i] = from[i];
}

/* The kernels' tanh takes all the members at once. */
ODL_INLINED void operate(const frame *f, members m, odl_op op) {
    for (size_t k = 0; k < m.count; k++) {
        const odl_operands *o = &m.first[k];
        double *results = m.results + k * f->lanes;
        if (op == ODL_OP_TANH)
            odl_copy(results, values_at(f, &o->a), f->lanes);
        else
            odl_operate(op, values_at(f, &o->a), values_at(f, &o->b), results, f->lanes);
    }
    if (op == ODL_OP_TANH)
        f->program->arrays->tanh(m.results, m.results, m.count * f->lanes);
}

/* A lone trajectory waits for chains of operations, each a group by itself. A value that is handed
 * on in a register comes several times sooner than one that is stored and loaded. `latest` is
 * the value before `next`. */
ODL_INLINED double operand(const frame *f, const odl_value *value, const double *next,
                           double latest) {
    const double *place = values_at(f, value);
    return place + 1 == next ? latest : *place;
}

/* For one lane, `latest` is the value in the row before the group's. Returns the next such. */
ODL_INLINED double operate_after(const frame *f, members m, odl_op op, double latest) {
    if (f->lanes > 1 || m.count > 1 || op == ODL_OP_TANH) {
        operate(f, m, op);
        return m.results[m.count - 1];
    }
    const double a = operand(f, &m.first->a, m.results, latest);
    const double b = operand(f, &m.first->b, m.results, latest);
    odl_operate(op, &a, &b, &latest, 1);
    return *m.results = latest;
}

#define GROUP_CASE(NAME, ...)                                                                      \
    case ODL_OP_##NAME:                                                                            \
        latest = operate_after(&f, m, ODL_OP_##NAME, latest);                                      \
        break;

/* Among many results, it would cost more to look for the latest value than to wait for it. */
ODL_INLINED void write_results(const frame *f, const double *next, double latest, double *results) {
    const odl_value *values = f->program->result_values;
    const size_t count = f->program->results.count;
    const double factor = f->program->factor;
    if (f->lanes == 1 && count <= NARROW)
        for (size_t i = 0; i < count; i++)
            results[i] = factor * operand(f, &values[i], next, latest);
    else
        for (size_t i = 0; i < count; i++)
            scale(results + i * f->lanes, factor, values_at(f, &values[i]), f->lanes);
}

/* NOLINTNEXTLINE(readability-function-*): one case for each rule */
ODL_INLINED void evaluate_lanes(const odl_interpreter *interpreter, size_t lanes,
                                const double *states, const double *inputs, void *saved,
                                double *results) {
    const odl_program *program = interpreter->program;
    const frame f = {program, lanes, saved};
    for (size_t row = 0; lanes == 1 && row < program->uniform_rows; row += NARROW)
        memcpy((double *)saved + program->first_uniform_row + row, program->uniform + row,
               NARROW * sizeof(double));
    members m = {program->operands, 0, saved};
    double latest = 0;
    for (const odl_group *g = program->groups, *end = g + program->group_count; g < end; g++) {
        m.count = g->count;
        switch (g->op) {
            ODL_RULES(GROUP_CASE)
        case ODL_OP_NETWORK:
            call_network(interpreter, &f, m.first->index, m.results);
            latest = m.results[m.count - 1];
            break;
        default:
            load(&f, m, g->op == ODL_OP_STATE ? states : inputs);
            latest = m.results[m.count - 1];
        }
        m = (members){m.first + m.count, 0, m.results + m.count * lanes};
    }
    write_results(&f, m.results, latest, results);
}

ALSO_FOR_WIDER_VECTORS static void evaluate(const odl_interpreter *interpreter, size_t lanes,
                                            const double *states, const double *inputs, void *saved,
                                            double *results) {
    if (lanes == 1)
        evaluate_lanes(interpreter, 1, states, inputs, saved, results);
    else if (lanes == WIDE)
        evaluate_lanes(interpreter, WIDE, states, inputs, saved, results);
    else if (lanes == 2 * WIDE)
        evaluate_lanes(interpreter, 2 * WIDE, states, inputs, saved, results);
    else if (lanes == 4 * WIDE)
        evaluate_lanes(interpreter, 4 * WIDE, states, inputs, saved, results);
    else
        evaluate_lanes(interpreter, lanes, states, inputs, saved, results);
}

void odl_interpreter_evaluate(odl_interpreter *interpreter, size_t lanes, const double *states,
                              const double *inputs, void *saved, double *results) {
    evaluate(interpreter, lanes, states, inputs, saved, results);
}
