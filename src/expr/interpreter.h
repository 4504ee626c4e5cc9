/* Runs a program over the lanes of a tile, and differentiates it in reverse mode. Each instruction
 * loops over the lanes, so dispatch is paid once a tile.
 *
 * Arrays are [their count][lanes], padded. `saved` keeps what the derivatives of one evaluation
 * need: every instruction's values, and then each network's own. */
#ifndef ODL_EXPR_INTERPRETER_H
#define ODL_EXPR_INTERPRETER_H

#include "expr/program.h"

/* One thread's memory for running a program on up to `lanes` lanes. */
typedef struct odl_interpreter odl_interpreter;

odl_interpreter *odl_interpreter_create(const odl_program *program, size_t lanes, odl_arena *arena);
size_t odl_interpreter_saved_bytes(const odl_program *program, size_t lanes);

void odl_interpreter_evaluate(odl_interpreter *interpreter, size_t lanes, const double *states,
                              const double *inputs, void *saved, double *results);

/* Adds the vector-Jacobian product to state_adjoints, and gathers that of the parameters, summed
 * over the lanes. A lane whose adjoints are zero adds zero, even if its values are not finite. */
void odl_interpreter_vjp(odl_interpreter *interpreter, size_t lanes, const void *saved,
                         const double *result_adjoints, double *state_adjoints);

/* Adds what was gathered to gradient [parameters], and clears it. */
void odl_interpreter_drain_gradient(odl_interpreter *interpreter, double *gradient);

/* Several such products at once, which leave a ledger: see odl_field_methods. */
size_t odl_interpreter_ledger_rows(const odl_program *program);
size_t odl_interpreter_list_factors(const odl_program *program, odl_factors *factors);
void odl_interpreter_pull(const odl_program *program, const odl_pull *pull);

/* One lane's Jacobians: by_state [results][states] and, unless it is NULL, by_parameter
 * [results][stride]. */
void odl_interpreter_linearise(odl_interpreter *interpreter, size_t lanes, const void *saved,
                               size_t lane, double *by_state, double *by_parameter, size_t stride);

#endif
