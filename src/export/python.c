#include "export/python.h"

bool odl_torch_needs_centre(const odl_export_plan *plan) {
    bool any_offset = false;
    for (size_t i = 0; i < plan->states; i++)
        any_offset |= plan->offsets[i] != 0;
    return any_offset && plan->model->graph.calls[0].layout.network.cubed_states;
}

static void write_constants(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const odl_odeint *odeint = t->context;
    if (odeint->method) {
        odl_markup_add(out, "ARGUMENTS = ");
        odl_odeint_write(odeint, out);
        odl_markup_add(out, "\n");
    }
    odl_markup_add(out, "START = torch.tensor([");
    for (size_t i = 0; i < plan->states; i++)
        odl_markup_add(out, "%s%s", i > 0 ? ", " : "", odl_literal(plan->defaults[i]).text);
    odl_markup_add(out, "], dtype=torch.float64)\n");
}

static void write_modules(const odl_template *t, odl_buffer *out) {
    /* PyTorch's softplus turns into the identity at its threshold, by default too early for
     * float64. */
    static const char *const activations[] = {[ODL_TANH] = "Tanh()",
                                              [ODL_SOFTPLUS] = "Softplus(threshold=40)",
                                              [ODL_SILU] = "SiLU()",
                                              [ODL_ELU] = "ELU()",
                                              [ODL_RELU] = "ReLU()"};
    const odl_export_plan *plan = t->plan;
    odl_markup_add(out, "        super().__init__(");
    for (size_t l = 0; l < plan->weights.depth; l++) {
        if (l > 0)
            odl_markup_add(out, ", nn.%s, ",
                           activations[plan->model->graph.calls[0].layout.network.activation]);
        odl_markup_add(out, "nn.Linear(%zu, %zu)", plan->weights.layers[l].in,
                       plan->weights.layers[l].out);
    }
    odl_markup_add(out, ")\n");
    if (plan->weights.linear)
        odl_markup_add(out, "        self.linear = nn.Linear(%zu, %zu, bias=False)\n",
                       plan->arguments, plan->states);
    if (odl_torch_needs_centre(plan))
        odl_markup_add(out, "        self.register_buffer(\"centre\", torch.zeros(%zu))\n",
                       plan->states);
}

static void write_argument(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const char *states = odl_torch_needs_centre(plan) ? "(y - self.centre) ** 3"
                         : plan->model->graph.calls[0].layout.network.cubed_states ? "y**3"
                                                                                   : "y";
    if (plan->arguments == plan->states) {
        odl_markup_add(out, "        x = %s\n", states);
        return;
    }
    const size_t before_time =
        plan->reads_time ? plan->columns[plan->arguments - 1] - plan->states : plan->inputs;
    odl_markup_add(out, "        x = torch.cat([%s", states);
    if (before_time > 0)
        odl_markup_add(out, ", u[..., :%zu]", before_time);
    if (plan->reads_time)
        odl_markup_add(out, ", t.expand(*y.shape[:-1], 1)");
    if (before_time < plan->inputs)
        odl_markup_add(out, ", u[..., %zu:]", before_time);
    odl_markup_add(out, "], -1)\n");
}

void odl_python_write(const odl_export_plan *plan, const odl_odeint *odeint, odl_buffer *out) {
    static const odl_slot slots[] = {{"sample/constants", write_constants},
                                     {"sample/modules", write_modules},
                                     {"sample/argument", write_argument},
                                     {0}};
    const bool adams = odeint->max_order > 0;
    /* Between Euler's steps a straight line is right. */
    const bool needs_help = plan->inputs > 0 || plan->scheme.method->order > 1;
    const odl_feature features[] = {{"HAS_ODEINT", odeint->method != NULL},
                                    {"HAS_INPUTS", plan->inputs > 0},
                                    {"HAS_LINEAR_HOLD", plan->model->hold == ODL_HOLD_LINEAR},
                                    {"HAS_LINEAR_TERM", plan->weights.linear != NULL},
                                    {"HAS_OWN_GRID", odeint->exact && !adams && needs_help},
                                    {"HAS_EXACT_ADAMS", adams},
                                    {0}};
    odl_template_expand(&(odl_template){plan, features, slots, odeint}, "torch.py.in", out);
}
