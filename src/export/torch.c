#include "export/torch.h"

#include "base/error.h"
#include "base/numbers.h"
#include "export/network.h"
#include "export/python.h"

#include <glib.h>
#include <jansson.h>

/* Beside the networks' own: the scaling, and the prior. */
enum { MOST_BUFFERS = 5 };

/* The state dict of one nn.Sequential that works in the data's units. */
static size_t list_folded(const odl_export_plan *plan, odl_sequential form, odl_arena *arena,
                          odl_tensor *tensors) {
    double *offsets = ODL_NEW(arena, double, plan->arguments);
    double *divisors = ODL_NEW(arena, double, plan->arguments);
    double *factors = ODL_NEW(arena, double, plan->states);
    double *centre = ODL_NEW(arena, double, plan->states);
    if (arena->failed)
        return 0;
    for (size_t j = 0; j < plan->arguments; j++) {
        const bool is_state = j < plan->states;
        const odl_column_record *record =
            &plan->records[is_state ? j : plan->places[j - plan->states]];
        const int degree = is_state ? form.degree : 1;
        offsets[j] = degree == 1 ? record->offset : 0;
        divisors[j] = pow(record->scale, degree);
    }
    for (size_t i = 0; i < plan->states; i++) {
        factors[i] = plan->records[i].scale / plan->model->time_scale;
        centre[i] = plan->records[i].offset;
    }
    size_t count =
        odl_network_tensors(plan, 0, &(odl_folding){offsets, divisors, factors}, arena, tensors);
    if (form.needs_centre)
        tensors[count++] = (odl_tensor){"centre", "F64", 1, {plan->states}, centre};
    return count;
}

/* The state dict of the module in runtime/torch_graph.py.in. */
static size_t list_unfolded(const odl_export_plan *plan, odl_arena *arena, odl_tensor *tensors) {
    const size_t variables = plan->variables, n = plan->states;
    double *offsets = ODL_NEW(arena, double, variables),
           *scales = ODL_NEW(arena, double, variables);
    double *logarithmic = ODL_NEW(arena, double, variables);
    size_t count = 0;
    for (size_t c = 0; c < plan->graph.call_count; c++) {
        const size_t end = count + odl_network_tensors(plan, c, NULL, arena, tensors + count);
        for (; !arena->failed && count < end; count++) {
            g_autofree char *name = g_strdup_printf("network_%zu.%s", c, tensors[count].name);
            tensors[count].name = odl_arena_copy_text(arena, name);
        }
    }
    for (size_t k = 0; k < plan->parameters; k++) {
        g_autofree char *name = odl_python_parameter(plan, k);
        tensors[count++] = (odl_tensor){
            odl_arena_copy_text(arena, name), "F64", 0, {0}, plan->model->parameters + k};
    }
    for (size_t i = 0; !arena->failed && i < variables; i++) {
        offsets[i] = plan->records[i].offset;
        scales[i] = plan->records[i].scale;
        logarithmic[i] = plan->records[i].logarithmic;
    }
    tensors[count++] = (odl_tensor){"offset", "F64", 1, {variables}, offsets};
    tensors[count++] = (odl_tensor){"scale", "F64", 1, {variables}, scales};
    tensors[count++] = (odl_tensor){"logarithmic", "F64", 1, {variables}, logarithmic};
    if (plan->prior_root) {
        tensors[count++] = (odl_tensor){"prior_mean", "F64", 1, {n}, plan->model->prior_mean};
        tensors[count++] = (odl_tensor){"prior_root", "F64", 2, {n, n}, plan->prior_root};
    }
    return count;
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
        {"outputs", names_as_json(plan->names + plan->arguments, plan->outputs, &scratch)},
        {"verdict", odl_verdict_names()[plan->verdict]}};

    odl_tensor *tensors = ODL_NEW(&scratch, odl_tensor, plan->graph.block_count + MOST_BUFFERS);
    if (!tensors)
        return ODL_OUT_OF_MEMORY(error);
    const odl_sequential form = odl_as_sequential(plan);
    const size_t count = form.applies ? list_folded(plan, form, &scratch, tensors)
                                      : list_unfolded(plan, &scratch, tensors);
    if (scratch.failed || arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < count; k++)
        if (!odl_all_finite(tensors[k].values, odl_tensor_size(&tensors[k])))
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "the scaling is too extreme to fold into the weights");
    return odl_safetensors_save(&(odl_safetensors){tensors, count, metadata, ODL_COUNT(metadata)},
                                path, error);
}
