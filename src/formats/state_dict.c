/* Between layers and the named tensors of a PyTorch state dict, which lists only modules that have
 * weights. An nn.Sequential numbers all its modules from 0, activations included, so the layers of
 * a plain MLP are 0, 2, 4 and so on. People who name the layers count those alone: fc1, fc2. */
#include "formats/weights.h"

#include "base/error.h"
#include "base/numbers.h"

#include <glib.h>
#include <stdlib.h>

static const char linear_name[] = "linear.weight";

static const char *layer_name(size_t layer, const char *part, odl_arena *arena) {
    char name[32];
    (void)g_snprintf(name, sizeof name, "%zu.%s", 2 * layer, part);
    return odl_arena_copy_text(arena, name);
}

size_t odl_weights_to_tensors(const odl_weights *weights, odl_arena *arena, odl_tensor *tensors) {
    const char *dtype = weights->precision == ODL_F32 ? "F32" : "F64";
    size_t count = 0;
    for (size_t l = 0; l < weights->depth; l++) {
        const odl_dense *layer = &weights->layers[l];
        tensors[count++] = (odl_tensor){
            layer_name(l, "weight", arena), dtype, 2, {layer->out, layer->in}, layer->weight};
        if (layer->bias)
            tensors[count++] =
                (odl_tensor){layer_name(l, "bias", arena), dtype, 1, {layer->out}, layer->bias};
    }
    if (weights->linear) {
        const size_t out = weights->layers[weights->depth - 1].out, in = weights->layers[0].in;
        tensors[count++] = (odl_tensor){linear_name, dtype, 2, {out, in}, weights->linear};
    }
    return count;
}

/* A tensor whose name is a prefix, a module's number, and ".weight" or ".bias". */
typedef struct member {
    const odl_tensor *tensor;
    size_t prefix_length;
    uint64_t module;
    bool is_bias;
} member;

static bool parse_name(const odl_tensor *tensor, member *parsed) {
    const char *dot = strrchr(tensor->name, '.');
    if (!dot || (strcmp(dot, ".weight") != 0 && strcmp(dot, ".bias") != 0))
        return false;
    const char *digits = dot;
    while (digits > tensor->name && g_ascii_isdigit(digits[-1]))
        digits--;
    *parsed = (member){.tensor = tensor,
                       .prefix_length = (size_t)(digits - tensor->name),
                       .module = g_ascii_strtoull(digits, NULL, 10),
                       .is_bias = strcmp(dot, ".bias") == 0};
    return digits < dot;
}

static bool same_prefix(const member *a, const member *b) {
    return a->prefix_length == b->prefix_length &&
           strncmp(a->tensor->name, b->tensor->name, a->prefix_length) == 0;
}

/* By module, and a weight before its bias. */
static int compare_members(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    return a->is_bias - b->is_bias;
}

static odl_status out_of_place(const odl_tensor *tensor, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "the tensor %s has no place in one chain of Linear layers and activations "
                    "(0.weight, 0.bias, 2.weight, ... or fc1.weight, fc1.bias, fc2.weight, ...)",
                    tensor->name);
}

static odl_status check_dtypes(const odl_tensor *tensors, size_t count, odl_error *error) {
    for (size_t t = 0; t < count; t++) {
        if (strcmp(tensors[t].dtype, "F32") != 0 && strcmp(tensors[t].dtype, "F64") != 0)
            return ODL_FAIL(error, ODL_ERROR_DATA, "%s is %s, but weights must be F32 or F64",
                            tensors[t].name, tensors[t].dtype);
        if (strcmp(tensors[t].dtype, tensors[0].dtype) != 0)
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "%s is %s, but %s is %s; convert them to one type", tensors[t].name,
                            tensors[t].dtype, tensors[0].name, tensors[0].dtype);
    }
    return ODL_OK;
}

/* Members come in order. `previous` is NULL for the first. */
static odl_status add_member(odl_weights *weights, const member *next, const member *previous,
                             odl_error *error) {
    const odl_tensor *tensor = next->tensor;
    const bool same_module = previous && previous->module == next->module;
    if (next->is_bias != same_module || tensor->rank != (next->is_bias ? 1 : 2) ||
        odl_tensor_size(tensor) == 0 || (previous && !same_prefix(previous, next)))
        return out_of_place(tensor, error);
    if (next->is_bias) {
        odl_dense *layer = &weights->layers[weights->depth - 1];
        if (layer->bias || tensor->shape[0] != layer->out)
            return ODL_FAIL(error, ODL_ERROR_DATA, "%s does not match %s", tensor->name,
                            previous->tensor->name);
        layer->bias = tensor->values;
        return ODL_OK;
    }
    if (weights->depth == ODL_COUNT(weights->layers))
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a network may have at most %d hidden layers",
                        ODL_MAX_LAYERS);
    weights->layers[weights->depth++] =
        (odl_dense){.out = tensor->shape[0], .in = tensor->shape[1], .weight = tensor->values};
    return ODL_OK;
}

/* Whether the layers are counted as in fc1, fc2, and not by their places among all modules. */
static bool counts_layers_alone(const member *members, size_t count) {
    const member *first = members, *second = members;
    while (second < members + count && second->module == first->module)
        second++;
    const bool is_named =
        first->prefix_length > 0 && first->tensor->name[first->prefix_length - 1] != '.';
    return is_named &&
           (second == members + count || second->module == first->module + 1 || first->module == 1);
}

/* A number that is left out stands for a module without weights, which may compute anything. */
static odl_status check_numbers(const member *members, size_t count, size_t *modules_before,
                                odl_error *error) {
    const bool layers_alone = counts_layers_alone(members, count);
    const uint64_t stride = layers_alone ? 1 : 2;
    *modules_before = members[0].module;
    if (layers_alone && members[0].module == 1)
        *modules_before = 0;
    for (const member *next = members + 1; next < members + count; next++) {
        const uint64_t distance = next->module - next[-1].module;
        if (distance > stride)
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "the numbers of %s and %s skip a module that the file does not show; "
                            "if it changes nothing, like Dropout, number the layers 0, 2, 4 and "
                            "so on",
                            next[-1].tensor->name, next->tensor->name);
        if (distance > 0 && distance < stride)
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "%s and %s leave no place for an activation between them; if there is "
                            "one, number the layers 0, 2, 4 and so on",
                            next[-1].tensor->name, next->tensor->name);
    }
    return ODL_OK;
}

static odl_status add_linear_term(odl_weights *weights, const odl_tensor *tensor,
                                  odl_error *error) {
    if (tensor->rank != 2 || tensor->shape[0] != weights->layers[weights->depth - 1].out ||
        tensor->shape[1] != weights->layers[0].in)
        return out_of_place(tensor, error);
    weights->linear = tensor->values;
    return ODL_OK;
}

odl_status odl_weights_from_tensors(const odl_tensor *tensors, size_t count, odl_weights *weights,
                                    size_t *modules_before, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    member *members = ODL_NEW(&arena, member, count);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const odl_tensor *linear = NULL;
    size_t found = 0;
    for (size_t t = 0; t < count; t++) {
        if (parse_name(&tensors[t], &members[found]))
            found++;
        else if (!linear && g_str_has_suffix(tensors[t].name, linear_name))
            linear = &tensors[t];
        else
            return out_of_place(&tensors[t], error);
    }
    if (found == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "there is no layer, such as 0.weight or fc1.weight");
    ODL_TRY(check_dtypes(tensors, count, error));
    qsort(members, found, sizeof *members, compare_members);

    *weights = (odl_weights){.precision = strcmp(tensors[0].dtype, "F32") == 0 ? ODL_F32 : ODL_F64};
    for (size_t m = 0; m < found; m++)
        ODL_TRY(add_member(weights, &members[m], m > 0 ? &members[m - 1] : NULL, error));
    ODL_TRY(check_numbers(members, found, modules_before, error));
    return linear ? add_linear_term(weights, linear, error) : ODL_OK;
}
