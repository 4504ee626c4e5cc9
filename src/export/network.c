#include "export/network.h"

#include <glib.h>

static odl_activation activation_of(const odl_export_plan *plan, size_t call) {
    return plan->graph.calls[call].network.activation;
}

/* The linear term as a layer without biases. */
static odl_dense linear_term(const odl_weights *weights) {
    return (odl_dense){weights->layers[weights->depth - 1].out, weights->layers[0].in,
                       weights->linear, NULL};
}

size_t odl_units_before(const odl_export_plan *plan, size_t call) {
    size_t units = 0;
    for (const odl_weights *weights = plan->networks; weights < plan->networks + call; weights++)
        for (size_t l = 0; l + 1 < weights->depth; l++)
            units += weights->layers[l].out;
    return units;
}

/* ---- C ---- */

/* Writes the statements of one pass: of the values, or of their changes. */
static void write_pass(const odl_export_plan *plan, size_t call, bool changes, odl_buffer *out) {
    const odl_weights *weights = &plan->networks[call];
    g_autofree char *activation =
        g_ascii_strup(odl_activation_names()[activation_of(plan, call)], -1);
    odl_label from = {"x"};
    for (size_t l = 0, units = 0; l < weights->depth; units += weights->layers[l++].out) {
        const odl_dense *layer = &weights->layers[l];
        const bool is_hidden = l + 1 < weights->depth;
        odl_label to = {"y"}, biases = {"NULL"};
        if (is_hidden) {
            g_snprintf(to.text, sizeof to.text, "hidden_%zu", l + 1);
            odl_markup_add(out, "    double %s[%zu];\n", to.text, layer->out);
        }
        if (!changes)
            g_snprintf(biases.text, sizeof biases.text, "biases_%zu_%zu", call, l + 1);
        odl_markup_add(out, "    affine(%s, %s, weights_%zu_%zu, %zu, %zu, %s);\n", to.text,
                       biases.text, call, l + 1, layer->out, layer->in, from.text);
        if (is_hidden && changes)
            odl_markup_add(out, "    amplify(%s, %zu, gains + %zu);\n", to.text, layer->out, units);
        else if (is_hidden)
            odl_markup_add(out, "    activate(%s, %s, %zu, gains + %zu);\n", activation, to.text,
                           layer->out, units);
        from = to;
    }
    const odl_dense linear = linear_term(weights);
    if (linear.weight)
        odl_markup_add(out, "    affine(y, y, linear_%zu, %zu, %zu, x);\n", call, linear.out,
                       linear.in);
    odl_markup_add(out, "%s}\n", weights->depth == 1 ? "    (void)gains;\n" : "");
}

void odl_network_write_c(const odl_export_plan *plan, size_t call, odl_buffer *out) {
    const odl_weights *weights = &plan->networks[call];
    odl_label name;
    for (size_t l = 0; l < weights->depth; l++) {
        const odl_dense *layer = &weights->layers[l];
        g_snprintf(name.text, sizeof name.text, "weights_%zu_%zu", call, l + 1);
        odl_write_matrix(out, name.text, layer->weight, layer->out, layer->in);
        g_snprintf(name.text, sizeof name.text, "biases_%zu_%zu", call, l + 1);
        odl_write_vector(out, name.text, layer->bias, layer->out);
    }
    const odl_dense linear = linear_term(weights);
    g_snprintf(name.text, sizeof name.text, "linear_%zu", call);
    if (linear.weight)
        odl_write_matrix(out, name.text, linear.weight, linear.out, linear.in);
    odl_markup_add(
        out, "\nstatic inline void network_%zu(const double *x, double *gains, double *y) {\n",
        call);
    write_pass(plan, call, false, out);
    odl_markup_add(out,
                   "\nstatic inline void network_%zu_change(const double *x, const double *gains, "
                   "double *y) {\n",
                   call);
    write_pass(plan, call, true, out);
    odl_markup_add(out, "\n");
}

/* ---- PyTorch ---- */

void odl_network_write_layers(const odl_export_plan *plan, size_t call, odl_buffer *out) {
    /* PyTorch's softplus turns into the identity at its threshold, by default too early for
     * float64. */
    static const char *const activations[] = {
        [ODL_TANH] = "Tanh()", [ODL_SOFTPLUS] = "Softplus(threshold=40)",
        [ODL_SILU] = "SiLU()", [ODL_ELU] = "ELU()",
        [ODL_RELU] = "ReLU()", [ODL_SIGMOID] = "Sigmoid()",
        [ODL_GELU] = "GELU()", [ODL_LEAKY_RELU] = "LeakyReLU()"};
    const odl_weights *weights = &plan->networks[call];
    for (size_t l = 0; l < weights->depth; l++) {
        if (l > 0)
            odl_markup_add(out, ", nn.%s, ", activations[activation_of(plan, call)]);
        odl_markup_add(out, "nn.Linear(%zu, %zu)", weights->layers[l].in, weights->layers[l].out);
    }
}

bool odl_network_has_linear_term(const odl_export_plan *plan, size_t call) {
    return plan->networks[call].linear != NULL;
}

void odl_network_write_linear_term(const odl_export_plan *plan, size_t call, odl_buffer *out) {
    const odl_dense linear = linear_term(&plan->networks[call]);
    odl_markup_add(out, "nn.Linear(%zu, %zu, bias=False)", linear.in, linear.out);
}

/* Gives the layer arrays of its own, and returns its matrix. Its biases go into `biases`. */
static double *own_layer(odl_dense *layer, double **biases, odl_arena *arena) {
    double *matrix = odl_arena_copy(arena, layer->weight, layer->out * layer->in, sizeof *matrix);
    layer->weight = matrix;
    if (layer->bias)
        layer->bias = *biases = odl_arena_copy(arena, layer->bias, layer->out, sizeof **biases);
    return matrix;
}

static void fold_arguments(const odl_folding *folding, odl_dense layer, double *matrix,
                           double *biases) {
    for (size_t r = 0; r < layer.out; r++) {
        for (size_t j = 0; j < layer.in; j++) {
            matrix[r * layer.in + j] /= folding->divisors[j];
            biases[r] -= matrix[r * layer.in + j] * folding->offsets[j];
        }
    }
}

static void fold_results(const odl_folding *folding, size_t rows, size_t columns, double *matrix) {
    for (size_t cell = 0; cell < rows * columns; cell++)
        matrix[cell] *= folding->factors[cell / columns];
}

static void fold(const odl_folding *folding, odl_weights *weights, odl_arena *arena) {
    odl_dense *first = weights->layers, *last = first + weights->depth - 1;
    odl_dense linear = linear_term(weights);
    double *first_biases = NULL, *first_matrix = own_layer(first, &first_biases, arena);
    double *last_biases = first_biases;
    double *last_matrix = last == first ? first_matrix : own_layer(last, &last_biases, arena);
    double *linear_matrix = linear.weight ? own_layer(&linear, NULL, arena) : NULL;
    if (arena->failed || !first_biases)
        return;
    fold_arguments(folding, *first, first_matrix, first_biases);
    if (linear_matrix) {
        fold_arguments(folding, linear, linear_matrix, last_biases);
        fold_results(folding, linear.out, linear.in, linear_matrix);
    }
    fold_results(folding, last->out, last->in, last_matrix);
    fold_results(folding, last->out, 1, last_biases);
    weights->linear = linear_matrix;
}

/* Folded weights can cancel each other heavily, so they are double whatever the precision. */
size_t odl_network_tensors(const odl_export_plan *plan, size_t call, const odl_folding *folding,
                           odl_arena *arena, odl_tensor *tensors) {
    odl_weights weights = plan->networks[call];
    weights.precision = ODL_F64;
    if (folding)
        fold(folding, &weights, arena);
    return arena->failed ? 0 : odl_weights_to_tensors(&weights, arena, tensors);
}
