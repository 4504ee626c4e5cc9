#include "discover/finding.h"

#include "discover/tuning.h"

const char *const *odl_finding_names(void) {
    static const char *const names[] = {"found", "ambiguous", "approximate", "not found", NULL};
    return names;
}

static double beyond(double error, double noise) {
    return sqrt(fmax(error * error - noise * noise, 0));
}

static bool is_far(double own, double network, double noise) {
    return beyond(own, noise) > ODL_NEAR_FACTOR * beyond(network, noise) + ODL_NEAR_ERROR;
}

/* A few held-out runs may be lucky or not, so those that are far must be so in training too. */
static bool is_far_from_network(odl_errors own, odl_errors network, double noise) {
    return is_far(own.training, network.training, noise) &&
           (isnan(own.held_out + network.held_out) ||
            is_far(own.held_out, network.held_out, noise));
}

static void append_errors(GString *text, odl_errors own, odl_errors network) {
    const bool is_held_out = isfinite(own.held_out + network.held_out);
    g_string_append_printf(text,
                           "%s miss by %.3g%% of the columns' spread, and the network by %.3g%%.",
                           is_held_out ? "On held-out rows they" : "In training they",
                           100 * (is_held_out ? own.held_out : own.training),
                           100 * (is_held_out ? network.held_out : network.training));
}

static void append_advice(GString *text, const odl_task *task) {
    g_string_append(text, " The right term may not be among those tried: see --terms.");
    if (task->skeleton.is_free)
        g_string_append(text, " Or the columns are not the whole state; --equations can add hidden "
                              "states, and --inputs and --delay tell what drives them.");
}

static size_t count_rivals(const odl_discovery *discovery, odl_errors *chosen) {
    size_t rivals = 0;
    for (size_t k = 0; k < discovery->alternative_count; k++) {
        rivals += discovery->alternatives[k].is_rival;
        if (discovery->alternatives[k].is_chosen)
            *chosen = discovery->alternatives[k].errors;
    }
    return rivals;
}

void odl_assess_discovery(const odl_task *task, const odl_formula_trial *chosen,
                          odl_discovery *discovery, odl_arena *arena) {
    const double noise = chosen->noise;
    odl_errors own = {0};
    const size_t rivals = count_rivals(discovery, &own);
    const bool is_useless =
        own.training > ODL_USELESS_ERROR || beyond(own.training, noise) > ODL_POOR_ERROR;
    const bool is_patterned = !chosen->is_exact && chosen->correlation > ODL_PATTERNED_CORRELATION;
    discovery->finding = is_useless || is_far_from_network(own, discovery->network, noise)
                             ? ODL_NOT_FOUND
                         : is_patterned ? ODL_APPROXIMATE
                         : rivals > 0   ? ODL_AMBIGUOUS
                                        : ODL_FOUND;
    g_autoptr(GString) text = g_string_new(
        is_useless ? "No formulas account for the data, not even the best. "
        : discovery->finding == ODL_NOT_FOUND
            ? "No formulas come near the network, not even the best. "
        : is_patterned
            ? "The formulas leave a pattern in the residuals, so they are not the whole law. "
        : chosen->is_exact ? "The formulas fit the data as closely as they can be solved. "
                           : "The formulas leave only what looks like noise. ");
    append_errors(text, own, discovery->network);
    if (discovery->finding == ODL_NOT_FOUND)
        append_advice(text, task);
    else if (rivals > 0)
        g_string_append_printf(
            text,
            " The data cannot tell them from %s listed, which %s away from the data; a run from "
            "another start may decide.",
            rivals == 1 ? "a rival that is" : "the rivals that are",
            rivals == 1 ? "differs" : "differ");
    if (discovery->stopped)
        g_string_append(text, " The search was stopped early.");
    discovery->assessment = odl_arena_copy_text(arena, text->str);
}
