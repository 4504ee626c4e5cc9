#include "export/torch.h"

#include "base/error.h"
#include "base/numbers.h"
#include "export/python.h"
#include "formats/weights.h"

#include <glib.h>
#include <jansson.h>

/* Makes matrix [rows][arguments] and biases [rows] take unscaled arguments. */
static void fold_arguments(const odl_export_plan *plan, size_t rows, double *matrix,
                           double *biases) {
    for (size_t r = 0; r < rows; r++) {
        for (size_t i = 0; i < plan->arguments; i++) {
            const bool cubed =
                i < plan->states && plan->model->graph.calls[0].layout.network.cubed_states;
            double *weight = &matrix[r * plan->arguments + plan->columns[i]];
            *weight /= cubed ? pow(plan->scales[i], 3) : plan->scales[i];
            if (!cubed)
                biases[r] -= *weight * plan->offsets[i];
        }
    }
}

/* Makes matrix [states][columns] give unscaled slopes. */
static void fold_slopes(const odl_export_plan *plan, size_t columns, double *matrix) {
    for (size_t r = 0; r < plan->states; r++)
        for (size_t j = 0; j < columns; j++)
            matrix[r * columns + j] *= plan->scales[r] / plan->model->time_scale;
}

/* Folded weights can cancel each other heavily, so they are double whatever the model's precision.
 */
static odl_weights fold_scaling(const odl_export_plan *plan, double *storage) {
    const odl_layout *layout = &plan->model->graph.calls[0].layout;
    const odl_layer *first = &layout->layers[0], *last = &layout->layers[layout->depth - 1];
    odl_weights weights = odl_model_weights(plan->model, storage);
    weights.precision = ODL_F64;
    fold_arguments(plan, first->out, storage + first->weights, storage + first->biases);
    if (weights.linear) {
        double *linear = storage + layout->linear.weights;
        fold_arguments(plan, plan->states, linear, storage + last->biases);
        fold_slopes(plan, plan->arguments, linear);
    }
    fold_slopes(plan, last->in, storage + last->weights);
    fold_slopes(plan, 1, storage + last->biases);
    return weights;
}

/* Moves the text into `arena`. */
static const char *keep_text(odl_buffer *text, odl_arena *arena) {
    odl_buffer_add(text, "", 1);
    arena->failed |= text->failed;
    const char *kept = text->failed ? NULL : odl_arena_copy_text(arena, text->bytes);
    odl_buffer_release(text);
    return kept;
}

static const char *names_as_json(const char *const *names, size_t count, odl_arena *arena) {
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        arena->failed |= json_array_append_new(list, json_string(names[i])) != 0;
    const size_t size = json_dumpb(list, NULL, 0, 0);
    char *text = ODL_NEW(arena, char, size + 1);
    if (text)
        json_dumpb(list, text, size, 0);
    return text;
}

odl_status odl_torch_save(const odl_export_plan *plan, const char *path, odl_arena *arena,
                          odl_export_summary *summary, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    summary->odeint = odl_odeint_choose(plan);
    g_autofree char *remark = odl_odeint_remark(plan, &summary->odeint);
    summary->remark = odl_arena_copy_text(arena, remark);
    odl_buffer text = {0};
    odl_python_write(plan, &summary->odeint, &text);
    summary->python = keep_text(&text, arena);
    odl_odeint_write(&summary->odeint, &text);
    const odl_metadatum metadata[] = {
        {"format", "pt"},
        {"odeint", keep_text(&text, &scratch)},
        {"remark", remark},
        {"python", summary->python},
        {"states", names_as_json(plan->names, plan->states, &scratch)},
        {"inputs", names_as_json(plan->names + plan->states, plan->inputs, &scratch)},
        {"verdict", odl_verdict_names()[plan->verdict]}};

    double *storage = ODL_NEW(&scratch, double, plan->model->graph.parameters);
    if (!storage)
        return ODL_OUT_OF_MEMORY(error);
    const odl_weights weights = fold_scaling(plan, storage);
    if (!odl_all_finite(storage, plan->model->graph.parameters))
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the scaling is too extreme to fold into the weights");
    odl_tensor tensors[ODL_MAX_WEIGHT_TENSORS + 1];
    size_t count = odl_weights_to_tensors(&weights, &scratch, tensors);
    if (odl_torch_needs_centre(plan))
        tensors[count++] = (odl_tensor){"centre", "F64", 1, {plan->states}, plan->offsets};
    if (scratch.failed || arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_safetensors_save(&(odl_safetensors){tensors, count, metadata, ODL_COUNT(metadata)},
                                path, error);
}
