#include "fit/poles.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/numbers.h"
#include "model/architecture.h"

/* The instability is trace(P A), for the projector P = V S inverse(V) onto the growing modes, which
 * S selects. So its derivative by A is transpose(P), which solves V' P' = (V S)'. */
static const double *differentiate(odl_eigen eigen, size_t n, odl_arena *arena) {
    const double *all = odl_matrix_transpose(eigen.vectors, n, n, arena);
    double *growing = odl_matrix_transpose(eigen.vectors, n, n, arena);
    for (size_t i = 0; growing && i < n; i++)
        if (!(eigen.re[i] > 0))
            odl_fill(growing + i * n, 0, n);
    return odl_matrix_least_squares(all, growing, n, n, n, arena);
}

odl_status odl_poles_of(const odl_graph *graph, const double *parameters, odl_poles *poles,
                        double *derivatives, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = graph->states;
    const odl_parameter_block *matrix = odl_graph_block(graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    *poles = (odl_poles){0};
    if (derivatives)
        odl_fill(derivatives, 0, graph->parameters);
    if (!matrix || matrix->rows != n)
        return ODL_OK;
    double *a = ODL_NEW(&arena, double, (n * n));
    if (!a)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < n * n; k++)
        a[k] = parameters[odl_block_at(matrix, k / n, k % n)];
    const odl_eigen eigen = odl_matrix_eigen(a, n, &arena);
    if (!eigen.re)
        return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
    for (size_t i = 0; i < n; i++)
        *poles = (odl_poles){fmax(poles->fastest, hypot(eigen.re[i], eigen.im[i])),
                             fmax(poles->growth, eigen.re[i]),
                             poles->instability + fmax(eigen.re[i], 0)};
    const double *by_a =
        derivatives && poles->instability > 0 ? differentiate(eigen, n, &arena) : NULL;
    for (size_t row = 0; by_a && row < n; row++)
        for (size_t column = 0; column < n; column++)
            derivatives[odl_block_at(matrix, row, column)] = by_a[row * n + column];
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
