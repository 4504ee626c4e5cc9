#include "expr/interpreter.h"

#include "expr/operations.h"

/* Rows of a Jacobian that one reverse pass finds together. */
enum { RESULTS_PER_PASS = 8 };

/* The doubles in a vector of AVX2. Loops over one or two such are compiled by themselves. */
enum { NARROW = 4, WIDE = 8 };

/* Compiles a function for wider vectors too. It fuses nothing, so both give the same bits. */
#ifdef __x86_64__
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_FOR_AVX2
#endif

typedef struct call_memory {
    odl_scratch *scratch;
    /* The Jacobians of one lane's call: [results][varying] and [results][padded parameters]. The
     * second is NULL if it would be too large to be wanted. */
    double *by_argument, *by_weight;
} call_memory;

struct odl_interpreter {
    const odl_program *program;
    call_memory *calls;
    double *arguments; /* [most arguments][lanes] of one call, or their adjoints */
    double *adjoints;  /* [length][lanes], or [length][RESULTS_PER_PASS] for a Jacobian */
    double *gathered;  /* [length]: the gradient by each instruction that is a parameter */
};

/* One evaluation. */
typedef struct frame {
    const odl_program *program;
    size_t lanes;
    char *saved;
} frame;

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
        ODL_NEW(arena, double, odl_padded(program->length * odl_max(lanes, RESULTS_PER_PASS))),
        ODL_NEW(arena, double, program->length)};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

/* Where a call's own part of `saved` begins. A lone trajectory's results overrun their rows. */
static size_t saved_before(const odl_program *program, size_t lanes, size_t call) {
    size_t bytes = (odl_padded(program->saved_rows * lanes) + ODL_WIDEST_VECTOR) * sizeof(double);
    for (size_t c = 0; c < call; c++)
        bytes += program->kernels->saved_bytes(program->calls[c].packed, lanes);
    return bytes;
}

size_t odl_interpreter_saved_bytes(const odl_program *program, size_t lanes) {
    return saved_before(program, lanes, program->call_count);
}

static void *saved_of_call(const frame *f, size_t call) {
    return f->saved + saved_before(f->program, f->lanes, call);
}

ODL_INLINED double *values_of(const frame *f, size_t k) {
    const odl_instruction *instruction = &f->program->instructions[k];
    return instruction->is_uniform ? f->program->uniform + instruction->row * ODL_MOST_LANES
                                   : (double *)f->saved + instruction->row * f->lanes;
}

/* A network sums its weights' gradient over all lanes, where zero times an infinite argument would
 * spoil it. So it gets zeros in place of those, and their lanes' results are made NaN afterwards.
 */
static void call_with_finite_arguments(const odl_interpreter *interpreter, const frame *f,
                                       size_t k) {
    const size_t c = f->program->instructions[k].node.a, lanes = f->lanes;
    const odl_packed_call *call = &f->program->calls[c];
    const size_t cells = call->arguments.count * lanes;
    double *arguments = interpreter->arguments, *results = values_of(f, k);
    bool spoilt[ODL_MOST_LANES] = {0};
    const bool all_finite = f->program->arrays->all_finite(arguments, cells);
    for (size_t cell = 0; !all_finite && cell < cells; cell++) {
        spoilt[cell % lanes] |= !isfinite(arguments[cell]);
        arguments[cell] = isfinite(arguments[cell]) ? arguments[cell] : 0;
    }
    f->program->kernels->forward(call->packed, interpreter->calls[c].scratch, lanes, arguments,
                                 arguments + call->varying * lanes, saved_of_call(f, c), results);
    for (size_t cell = 0; !all_finite && cell < call->results * lanes; cell++)
        results[cell] = spoilt[cell % lanes] ? NAN : results[cell];
}

static void call_network(const odl_interpreter *interpreter, const frame *f, size_t k) {
    const odl_function arguments = f->program->calls[f->program->instructions[k].node.a].arguments;
    for (size_t i = 0; i < arguments.count; i++)
        odl_copy(interpreter->arguments + i * f->lanes, values_of(f, arguments.nodes[i]), f->lanes);
    call_with_finite_arguments(interpreter, f, k);
}

ODL_INLINED void scale(double *restrict to, double factor, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = factor * from[i];
}

ODL_INLINED void evaluate_lanes(const odl_interpreter *interpreter, size_t lanes,
                                const double *states, const double *inputs, void *saved,
                                double *results) {
    const odl_program program = *interpreter->program;
    const frame f = {&program, lanes, saved};
    for (size_t k = 0; k < program.length; k++) {
        const odl_node *node = &program.instructions[k].node;
        if (program.instructions[k].is_uniform)
            continue;
        double *values = values_of(&f, k);
        if (node->op == ODL_OP_STATE || node->op == ODL_OP_INPUT)
            odl_copy(values, (node->op == ODL_OP_STATE ? states : inputs) + node->a * lanes, lanes);
        else if (node->op == ODL_OP_TANH)
            program.arrays->tanh(values_of(&f, node->a), values, lanes);
        else if (node->op != ODL_OP_NETWORK)
            odl_operate(node->op, values_of(&f, node->a), values_of(&f, node->b), values, lanes);
        else if (node->b == 0)
            call_network(interpreter, &(frame){interpreter->program, lanes, saved}, k);
    }
    for (size_t i = 0; i < program.results.count; i++)
        scale(results + i * lanes, program.factor, values_of(&f, program.results.nodes[i]), lanes);
}

ALSO_FOR_AVX2 static void evaluate(const odl_interpreter *interpreter, size_t lanes,
                                   const double *states, const double *inputs, void *saved,
                                   double *results) {
    if (lanes == 1)
        evaluate_lanes(interpreter, 1, states, inputs, saved, results);
    else if (lanes == WIDE)
        evaluate_lanes(interpreter, WIDE, states, inputs, saved, results);
    else
        evaluate_lanes(interpreter, lanes, states, inputs, saved, results);
}

void odl_interpreter_evaluate(odl_interpreter *interpreter, size_t lanes, const double *states,
                              const double *inputs, void *saved, double *results) {
    evaluate(interpreter, lanes, states, inputs, saved, results);
}

/* The kernels' chain(), for NARROW numbers. On so few, the call would cost a fifth of a fit. */
ODL_INLINED void chain_vector(double *to, const double *adjoints, const double *partials) {
    typedef double vector __attribute__((vector_size(NARROW * sizeof(double)), aligned(8)));
    typedef int64_t bits __attribute__((vector_size(sizeof(vector))));
    const vector a = *(const vector *)adjoints, b = *(const vector *)partials;
    *(vector *)to += (vector)((bits)(a * b) & (bits)(a != 0) & (bits)(b != 0));
}

/* A backward pass over `width` lanes from `lane` on, with adjoints [their count][seeds][width]. It
 * leaves the derivatives by the parameters to an interpreter to gather, or else in a ledger. */
typedef struct reversal {
    frame frame;
    size_t lane, width, seeds;
    double *adjoints;          /* of the instructions */
    double *argument_adjoints; /* of one call */
    const odl_interpreter *interpreter;
    odl_ledger ledger;
} reversal;

/* A ledger has a row for each instruction, then the rows of each call, and then room for the
 * adjoints of one call's arguments. */
static size_t ledger_rows_before(const odl_program *program, size_t call) {
    size_t rows = program->length;
    for (size_t c = 0; c < call; c++)
        rows += program->kernels->ledger_rows(program->calls[c].packed);
    return rows;
}

ODL_INLINED void chain_lanes(const reversal *r, size_t from, size_t to, const double *partials,
                             size_t width) {
    const size_t size = r->seeds * width;
    const bool is_short = width == NARROW || width == WIDE;
    for (double *adjoints = r->adjoints; adjoints < r->adjoints + size; adjoints += width) {
        for (size_t l = 0; is_short && l < width; l += NARROW)
            chain_vector(adjoints + to * size + l, adjoints + from * size + l, partials + l);
        if (!is_short)
            r->frame.program->arrays->chain(adjoints + to * size, adjoints + from * size, partials,
                                            width);
    }
}

ODL_INLINED void reverse_operation(const reversal *r, size_t k, size_t width) {
    const frame *f = &r->frame;
    const odl_instruction *instructions = f->program->instructions;
    const odl_node *node = &instructions[k].node;
    double by_a[ODL_MOST_LANES], by_b[ODL_MOST_LANES];
    odl_differentiate(node->op, values_of(f, node->a) + r->lane, values_of(f, node->b) + r->lane,
                      values_of(f, k) + r->lane, by_a, by_b, width);
    if (instructions[node->a].has_derivative)
        chain_lanes(r, k, node->a, by_a, width);
    if (instructions[k].moves_with_second)
        chain_lanes(r, k, node->b, by_b, width);
}

static void reverse_network(const reversal *r, size_t k) {
    const frame *f = &r->frame;
    const size_t c = f->program->instructions[k].node.a, size = r->seeds * r->width;
    const odl_packed_call *call = &f->program->calls[c];
    odl_fill(r->argument_adjoints, 0, call->varying * size);
    if (r->interpreter) {
        f->program->kernels->backward(call->packed, r->interpreter->calls[c].scratch, f->lanes,
                                      saved_of_call(f, c), r->adjoints + k * size,
                                      r->argument_adjoints);
    } else {
        const size_t row = ledger_rows_before(f->program, c);
        const odl_ledger own = {r->ledger.arguments + row * r->width,
                                r->ledger.adjoints + row * size};
        f->program->kernels->pull(call->packed,
                                  &(odl_pull){saved_of_call(f, c), f->lanes, r->lane, r->seeds,
                                              r->adjoints + k * size, r->argument_adjoints, own});
    }
    for (size_t i = 0; i < call->varying; i++)
        odl_add_scaled(r->adjoints + call->arguments.nodes[i] * size, 1,
                       r->argument_adjoints + i * size, size);
}

ODL_INLINED void reverse_parameter(const reversal *r, size_t k, size_t width) {
    if (!r->interpreter)
        odl_fill(r->ledger.arguments + k * width, 1, width);
    for (size_t l = 0; r->interpreter && l < width; l++)
        r->interpreter->gathered[k] += r->adjoints[k * width + l];
}

ODL_INLINED void reverse_lanes(const reversal *r, size_t width, const double *result_adjoints,
                               double *state_adjoints) {
    const odl_program *program = r->frame.program;
    const size_t size = r->seeds * width;
    odl_fill(r->adjoints, 0, program->length * size);
    for (size_t i = 0; i < program->results.count; i++)
        odl_add_scaled(r->adjoints + program->results.nodes[i] * size, program->factor,
                       result_adjoints + i * size, size);
    for (size_t k = program->length; k-- > 0;) {
        const odl_node *node = &program->instructions[k].node;
        if (!program->instructions[k].has_derivative)
            continue;
        if (node->op == ODL_OP_STATE)
            odl_add_scaled(state_adjoints + node->a * size, 1, r->adjoints + k * size, size);
        else if (node->op == ODL_OP_PARAMETER)
            reverse_parameter(r, k, width);
        else if (node->op != ODL_OP_NETWORK)
            reverse_operation(r, k, width);
        else if (node->b == 0)
            reverse_network(r, k);
    }
}

ALSO_FOR_AVX2 static void reverse(const reversal *r, const double *result_adjoints,
                                  double *state_adjoints) {
    if (r->width == WIDE)
        reverse_lanes(r, WIDE, result_adjoints, state_adjoints);
    else if (r->width == NARROW)
        reverse_lanes(r, NARROW, result_adjoints, state_adjoints);
    else
        reverse_lanes(r, r->width, result_adjoints, state_adjoints);
}

void odl_interpreter_vjp(odl_interpreter *interpreter, size_t lanes, const void *saved,
                         const double *result_adjoints, double *state_adjoints) {
    reverse(&(reversal){.frame = {interpreter->program, lanes, (char *)saved},
                        .width = lanes,
                        .seeds = 1,
                        .adjoints = interpreter->adjoints,
                        .argument_adjoints = interpreter->arguments,
                        .interpreter = interpreter},
            result_adjoints, state_adjoints);
}

size_t odl_interpreter_ledger_rows(const odl_program *program) {
    if (!program->kernels->pull)
        return 0;
    size_t most_varying = 0;
    for (size_t c = 0; c < program->call_count; c++)
        most_varying = odl_max(most_varying, program->calls[c].varying);
    return ledger_rows_before(program, program->call_count) + most_varying;
}

size_t odl_interpreter_list_factors(const odl_program *program, odl_factors *factors) {
    size_t count = 0;
    for (size_t k = 0; k < program->length; k++)
        if (program->instructions[k].node.op == ODL_OP_PARAMETER)
            factors[count++] = (odl_factors){program->instructions[k].node.a, k, k};
    for (size_t c = 0; c < program->call_count; c++) {
        const odl_packed_call *call = &program->calls[c];
        const size_t row = ledger_rows_before(program, c);
        program->kernels->list_factors(call->packed, (odl_factors){call->first_parameter, row, row},
                                       factors + count);
        count += call->parameters;
    }
    return count;
}

void odl_interpreter_pull(const odl_program *program, const odl_pull *pull) {
    const size_t width = program->kernels->width;
    const size_t spare_row = ledger_rows_before(program, program->call_count);
    reverse(
        &(reversal){.frame = {program, pull->lanes, (char *)pull->saved},
                    .lane = pull->lane,
                    .width = width,
                    .seeds = pull->seeds,
                    .adjoints = pull->ledger.adjoints,
                    .argument_adjoints = pull->ledger.adjoints + spare_row * pull->seeds * width,
                    .ledger = pull->ledger},
        pull->result_adjoints, pull->varying_adjoints);
}

void odl_interpreter_drain_gradient(odl_interpreter *interpreter, double *gradient) {
    const odl_program *program = interpreter->program;
    for (size_t c = 0; c < program->call_count; c++)
        program->kernels->drain_gradient(program->calls[c].packed, interpreter->calls[c].scratch,
                                         gradient + program->calls[c].first_parameter);
    for (size_t k = 0; k < program->length; k++)
        if (program->instructions[k].node.op == ODL_OP_PARAMETER)
            gradient[program->instructions[k].node.a] += interpreter->gathered[k];
    odl_fill(interpreter->gathered, 0, program->length);
}

/* A few rows of one lane's Jacobians. The adjoints are d (these results) / d (each instruction). */
typedef struct pass {
    frame frame;
    size_t lane, rows;
    double *adjoints; /* [length][RESULTS_PER_PASS] */
    double *by_state, *by_parameter;
    size_t stride;
} pass;

ODL_INLINED void pass_on(const pass *p, size_t from, size_t to, double partial) {
    for (size_t r = 0; r < p->rows; r += NARROW)
        chain_vector(p->adjoints + to * RESULTS_PER_PASS + r,
                     p->adjoints + from * RESULTS_PER_PASS + r,
                     (double[]){partial, partial, partial, partial});
}

ODL_INLINED void pass_through_operation(const pass *p, size_t k) {
    const frame *f = &p->frame;
    const odl_node *node = &f->program->instructions[k].node;
    double by_a = 0, by_b = 0;
    odl_differentiate(node->op, values_of(f, node->a) + p->lane, values_of(f, node->b) + p->lane,
                      values_of(f, k) + p->lane, &by_a, &by_b, 1);
    if (f->program->instructions[node->a].has_derivative)
        pass_on(p, k, node->a, by_a);
    if (f->program->instructions[k].moves_with_second)
        pass_on(p, k, node->b, by_b);
}

static void pass_through_result(const odl_interpreter *interpreter, const pass *p, size_t k) {
    const odl_node *node = &interpreter->program->instructions[k].node;
    const odl_packed_call *call = &interpreter->program->calls[node->a];
    const call_memory *memory = &interpreter->calls[node->a];
    for (size_t i = 0; i < call->varying; i++)
        pass_on(p, k, call->arguments.nodes[i], memory->by_argument[node->b * call->varying + i]);
    for (size_t r = 0; p->by_parameter && r < p->rows; r++)
        if (p->adjoints[k * RESULTS_PER_PASS + r] != 0)
            odl_add_scaled(p->by_parameter + r * p->stride + call->first_parameter,
                           p->adjoints[k * RESULTS_PER_PASS + r],
                           memory->by_weight + node->b * odl_padded(call->parameters),
                           call->parameters);
}

ALSO_FOR_AVX2 static void run_pass(const odl_interpreter *interpreter, const pass *p) {
    const odl_program *program = interpreter->program;
    for (size_t k = program->length; k-- > 0;) {
        const odl_node *node = &program->instructions[k].node;
        const double *adjoint = p->adjoints + k * RESULTS_PER_PASS;
        if (!program->instructions[k].has_derivative ||
            (program->instructions[k].is_uniform && !p->by_parameter))
            continue;
        if (node->op == ODL_OP_STATE)
            for (size_t r = 0; r < p->rows; r++)
                p->by_state[r * program->states + node->a] += adjoint[r];
        else if (node->op == ODL_OP_PARAMETER)
            for (size_t r = 0; p->by_parameter && r < p->rows; r++)
                p->by_parameter[r * p->stride + node->a] += adjoint[r];
        else if (node->op == ODL_OP_NETWORK)
            pass_through_result(interpreter, p, k);
        else
            pass_through_operation(p, k);
    }
}

void odl_interpreter_linearise(odl_interpreter *interpreter, size_t lanes, const void *saved,
                               size_t lane, double *by_state, double *by_parameter, size_t stride) {
    const odl_program *program = interpreter->program;
    const size_t results = program->results.count;
    pass p = {.frame = {program, lanes, (char *)saved},
              .lane = lane,
              .adjoints = interpreter->adjoints,
              .stride = stride};
    for (size_t c = 0; c < program->call_count; c++) {
        const call_memory *memory = &interpreter->calls[c];
        program->kernels->linearise(program->calls[c].packed, memory->scratch, lanes,
                                    saved_of_call(&p.frame, c), lane, memory->by_argument,
                                    by_parameter ? memory->by_weight : NULL,
                                    odl_padded(program->calls[c].parameters));
    }
    odl_fill(by_state, 0, results * program->states);
    for (size_t r = 0; by_parameter && r < results; r++)
        odl_fill(by_parameter + r * stride, 0, program->parameters);
    for (size_t first = 0; first < results; first += RESULTS_PER_PASS) {
        p.rows = odl_min(RESULTS_PER_PASS, results - first);
        p.by_state = by_state + first * program->states;
        p.by_parameter = by_parameter ? by_parameter + first * stride : NULL;
        odl_fill(p.adjoints, 0, program->length * RESULTS_PER_PASS);
        for (size_t r = 0; r < p.rows; r++)
            p.adjoints[program->results.nodes[first + r] * RESULTS_PER_PASS + r] = program->factor;
        run_pass(interpreter, &p);
    }
}
