/* The functions of a model's graph as C, PyTorch and CasADi, with every operation from
 * expr/rules.h. */
#ifndef ODL_EXPORT_PRINTER_H
#define ODL_EXPORT_PRINTER_H

#include "export/template.h"

/* Defines the networks that are called, and then over the `evaluation` of runtime/network.h:
 *
 *     find_slopes(e, results)             from the scaled arguments e->x
 *     find_slopes_change(e, d, results)   the derivative at e, along the change d->x of all but
 * time
 *
 * and likewise find_outputs(), if the model has an output map. find_starts() and find_jump(),
 * where it has those, come without derivatives. A filter gets find_starts_change(), and
 * find_noise_factors(). */
void odl_print_c(const odl_export_plan *plan, bool has_filter, odl_buffer *out);

/* The body of a function of the scaled arguments x and the parameters p, which are lists. */
void odl_print_casadi(const odl_export_plan *plan, odl_function function, odl_buffer *out);

/* The body of a method, which gives the function of the scaled arguments x, a tuple of tensors. */
void odl_print_python(const odl_export_plan *plan, odl_function function, odl_buffer *out);

/* p if the operation is a * a * ... with p factors, and else 0. A scale passes through those. */
int odl_monomial_degree(odl_op op);

#endif
