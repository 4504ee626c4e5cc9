/* The functions of a model's graph as C and as PyTorch, with every operation from expr/rules.h. */
#ifndef ODL_EXPORT_PRINTER_H
#define ODL_EXPORT_PRINTER_H

#include "export/template.h"

/* Defines the networks that are called, and then over the `evaluation` of runtime/network.h:
 *
 *     find_slopes(e, results)             from the scaled arguments e->x
 *     find_slopes_change(e, d, results)   the derivative at e, along the change of state d->x
 *
 * and likewise find_outputs(), if the model has an output map. find_starts() and find_jump(),
 * where it has those, come without derivatives. */
void odl_print_c(const odl_export_plan *plan, odl_buffer *out);

/* The body of a method, which gives the function of the scaled arguments x, a tuple of tensors. */
void odl_print_python(const odl_export_plan *plan, odl_function function, odl_buffer *out);

/* p if the operation is a * a * ... with p factors, and else 0. A scale passes through those. */
int odl_monomial_degree(odl_op op);

#endif
