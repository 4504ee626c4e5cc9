#include "fit/poles.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/numbers.h"
#include "model/architecture.h"

/* With the eigenvectors as the columns of V, and W its inverse, a real pole is w_i A v_i. The real
 * part of a pair is the mean of that over its two real columns. */
static void differentiate(const odl_graph *graph, const odl_parameter_block *matrix,
                          odl_eigen eigen, odl_arena *arena, double *derivatives) {
    const size_t n = graph->states;
    double *identity = ODL_NEW(arena, double, (n * n));
    for (size_t i = 0; identity && i < n; i++)
        identity[i * n + i] = 1;
    const double *v = eigen.vectors, *w = odl_matrix_least_squares(v, identity, n, n, n, arena);
    odl_fill(derivatives, 0, n * graph->parameters);
    for (size_t i = 0; w && i < n; i++) {
        const size_t mate = eigen.im[i] > 0 ? i + 1 : eigen.im[i] < 0 ? i - 1 : i;
        for (size_t r = 0; r < n; r++)
            for (size_t c = 0; c < n; c++)
                derivatives[i * graph->parameters + odl_block_at(matrix, r, c)] =
                    (w[i * n + r] * v[c * n + i] + w[mate * n + r] * v[c * n + mate]) / 2;
    }
}

odl_status odl_poles_of(const odl_graph *graph, const double *parameters, odl_poles *poles,
                        odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = graph->states;
    const odl_parameter_block *matrix = odl_graph_block(graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    *poles = (odl_poles){.rates = poles->rates, .derivatives = poles->derivatives};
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
    poles->count = n;
    for (size_t i = 0; i < n; i++) {
        poles->fastest = fmax(poles->fastest, hypot(eigen.re[i], eigen.im[i]));
        poles->growth = fmax(poles->growth, eigen.re[i]);
    }
    if (poles->rates)
        odl_copy(poles->rates, eigen.re, n);
    if (poles->derivatives)
        differentiate(graph, matrix, eigen, &arena, poles->derivatives);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
