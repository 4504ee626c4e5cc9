/* The interpreter's vector-Jacobian products, over many lanes at once. */
#include "expr/reversal.h"

/* Where a product leaves its derivatives by the parameters: with an interpreter to gather, or else
 * in a ledger. */
typedef struct product {
    const odl_interpreter *interpreter;
    odl_ledger ledger;
    const double *result_adjoints;
    double *state_adjoints;
} product;

/* A ledger has the program's rows of adjoints, and then the rows of each call. */
static size_t ledger_rows_before(const odl_program *program, size_t call) {
    size_t rows = program->chain->rows;
    for (size_t c = 0; c < call; c++)
        rows += program->kernels->ledger_rows(program->calls[c].packed);
    return rows;
}

static void reverse_network(const reversal *r, const product *p, size_t c,
                            const double *result_adjoints) {
    const frame *f = &r->frame;
    const odl_packed_call *call = &f->program->calls[c];
    double *argument_adjoints = row_of(r, f->program->chain->argument_rows[c]);
    odl_fill(argument_adjoints, 0, call->varying * r->seeds * r->width);
    if (p->interpreter) {
        f->program->kernels->backward(call->packed, p->interpreter->calls[c].scratch, f->lanes,
                                      saved_of_call(f, c), result_adjoints, argument_adjoints);
    } else {
        const size_t row = ledger_rows_before(f->program, c);
        const odl_ledger own = {p->ledger.arguments + row * r->width, row_of(r, row)};
        f->program->kernels->pull(call->packed,
                                  &(odl_pull){saved_of_call(f, c), f->lanes, r->lane, r->seeds,
                                              result_adjoints, argument_adjoints, own});
    }
}

ODL_INLINED void reverse_parameter(const reversal *r, const product *p, size_t row) {
    if (!p->interpreter)
        odl_fill(p->ledger.arguments + row * r->width, 1, r->width);
    for (size_t l = 0; p->interpreter && l < r->width; l++)
        p->interpreter->gathered[row] += row_of(r, row)[l];
}

/* `width` and `seeds` are the reversal's own, which the caller may know as constants. */
ODL_INLINED void reverse_lanes(const reversal *given, size_t width, size_t seeds, product p) {
    const reversal r = {given->frame, given->lane, width, seeds, given->adjoints};
    const odl_program *program = r.frame.program;
    const odl_chain_sum *list = program->chain->sums;
    const size_t size = seeds * width;
    scale(row_of(&r, program->chain->sum_count), program->factor, p.result_adjoints,
          program->results.count * size);
    for (size_t row = program->chain->sum_count; row-- > 0;) {
        const odl_chain_sum *sum = &list[row];
        double *sums = row_of(&r, row);
        gather(&r, sum, sums);
        if (sum->node.op > ODL_OP_NETWORK)
            continue;
        if (sum->node.op == ODL_OP_STATE)
            add_scaled(p.state_adjoints + sum->node.a * size, 1, sums, size);
        else if (sum->node.op == ODL_OP_PARAMETER)
            reverse_parameter(&r, &p, row);
        else if (sum->node.b == 0)
            reverse_network(given, &(product){p.interpreter, p.ledger, NULL, NULL}, sum->node.a,
                            sums);
    }
}

ALSO_FOR_WIDER_VECTORS static void reverse(const reversal *r, const product *p) {
    if (r->width == WIDE && r->seeds == 1)
        reverse_lanes(r, WIDE, 1, *p);
    else if (r->width == WIDE && r->seeds == 2)
        reverse_lanes(r, WIDE, 2, *p);
    else if (r->width == WIDE)
        reverse_lanes(r, WIDE, r->seeds, *p);
    else if (r->width == 2 * WIDE && r->seeds == 1)
        reverse_lanes(r, 2 * WIDE, 1, *p);
    else if (r->width == NARROW)
        reverse_lanes(r, NARROW, r->seeds, *p);
    else
        reverse_lanes(r, r->width, r->seeds, *p);
}

void odl_interpreter_vjp(odl_interpreter *interpreter, size_t lanes, const void *saved,
                         const double *result_adjoints, double *state_adjoints) {
    reverse(
        &(reversal){
            {interpreter->program, lanes, (char *)saved}, 0, lanes, 1, interpreter->adjoints},
        &(product){interpreter, {0}, result_adjoints, state_adjoints});
}

size_t odl_interpreter_ledger_rows(const odl_program *program) {
    return program->kernels->pull ? ledger_rows_before(program, program->call_count) : 0;
}

size_t odl_interpreter_list_factors(const odl_program *program, odl_factors *factors) {
    size_t count = 0;
    for (size_t row = 0; row < program->chain->sum_count; row++)
        if (program->chain->sums[row].node.op == ODL_OP_PARAMETER)
            factors[count++] = (odl_factors){program->chain->sums[row].node.a, row, row};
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
    reverse(&(reversal){{program, pull->lanes, (char *)pull->saved},
                        pull->lane,
                        program->kernels->width,
                        pull->seeds,
                        pull->ledger.adjoints},
            &(product){NULL, pull->ledger, pull->result_adjoints, pull->varying_adjoints});
}

void odl_interpreter_drain_gradient(odl_interpreter *interpreter, double *gradient) {
    const odl_program *program = interpreter->program;
    for (size_t c = 0; c < program->call_count; c++)
        program->kernels->drain_gradient(program->calls[c].packed, interpreter->calls[c].scratch,
                                         gradient + program->calls[c].first_parameter);
    for (size_t row = 0; row < program->chain->sum_count; row++)
        if (program->chain->sums[row].node.op == ODL_OP_PARAMETER)
            gradient[program->chain->sums[row].node.a] += interpreter->gathered[row];
    odl_fill(interpreter->gathered, 0, program->chain->sum_count);
}
