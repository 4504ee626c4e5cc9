#include "formats/uncertainty.h"

#include "base/error.h"
#include "model/of_equations.h"
#include "model/uncertainty.h"

#include <jansson.h>

/* JSON has no infinity and no NaN, so those are texts. */
static json_t *number_to_json(double number) {
    return isfinite(number) ? json_real(number)
                            : json_string(isnan(number) ? "nan"
                                          : number > 0  ? "inf"
                                                        : "-inf");
}

static double number_of(const json_t *number) {
    return json_is_string(number)   ? g_ascii_strtod(json_string_value(number), NULL)
           : json_is_number(number) ? json_number_value(number)
                                    : NAN;
}

static json_t *numbers_to_json(const double *numbers, size_t count) {
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++)
        json_array_append_new(list, number_to_json(numbers[k]));
    return list;
}

/* The triangle's rows, as doubles in Base64. Like the tensors, they are little-endian. */
static char *root_to_text(const odl_uncertainty *u) {
    g_autoptr(GArray) packed = g_array_new(false, false, sizeof(double));
    for (size_t r = 0; r < u->varied; r++)
        g_array_append_vals(packed, u->root + r * odl_varied_stride(u->varied) + r,
                            (guint)(u->varied - r));
    return g_base64_encode((const guchar *)packed->data, packed->len * sizeof(double));
}

const char *odl_uncertainty_to_text(const odl_model *model, odl_arena *arena) {
    const odl_uncertainty *u = model->uncertainty;
    json_t *sensors = json_array(), *intervals = json_array();
    for (const odl_sensor *s = u->sensors; s < u->sensors + model->columns.state_count; s++)
        json_array_append_new(
            sensors, json_pack("{si sI sf sf sf}", "power", s->power, "formula",
                               s->formula == SIZE_MAX ? -1 : (json_int_t)s->formula, "level",
                               s->level, "stretch", s->stretch, "whole_level", s->whole_level));
    for (size_t k = 0; k < odl_estimate_count(model->equations); k++) {
        const odl_interval *i = &u->intervals[k];
        json_array_append_new(intervals,
                              json_pack("[oooss]", number_to_json(i->se), number_to_json(i->low),
                                        number_to_json(i->high),
                                        odl_estimate_status_names()[i->status], i->combination));
    }
    g_autofree char *root = root_to_text(u);
    g_autofree char *draws =
        g_base64_encode((const guchar *)u->draws, u->varied * ODL_DOUBT_DRAWS * sizeof(double));
    json_auto_t *whole = json_pack(
        "{so so sf so so so so sI sI ss ss}", "sensors", sensors, "process",
        numbers_to_json(u->process, model->graph.states), "interval", u->interval, "freedom",
        number_to_json(u->freedom), "speeds", numbers_to_json(u->speeds, model->graph.states),
        "most_doubt", number_to_json(u->most_doubt), "intervals", intervals, "first_varied",
        (json_int_t)u->first_varied, "varied", (json_int_t)u->varied, "root", root, "draws", draws);
    if (u->axes)
        json_object_set_new(whole, "axes",
                            numbers_to_json(u->axes, model->graph.states * model->graph.states));
    char *text = json_dumps(whole, JSON_COMPACT);
    arena->failed |= !text;
    const char *kept = odl_arena_copy_text(arena, text);
    free(text);
    return kept;
}

static bool read_sizes(const json_t *list, double *numbers, size_t count) {
    bool is_sound = json_array_size(list) == count;
    for (size_t k = 0; is_sound && k < count; k++) {
        numbers[k] = number_of(json_array_get(list, k));
        is_sound = numbers[k] >= 0 && isfinite(numbers[k]);
    }
    return is_sound;
}

static bool read_sensors(const json_t *list, const odl_model *model, odl_sensor *sensors) {
    bool is_sound = json_array_size(list) == model->columns.state_count;
    for (size_t k = 0; is_sound && k < model->columns.state_count; k++) {
        odl_sensor *s = &sensors[k];
        json_int_t formula = 0;
        is_sound = json_unpack(json_array_get(list, k), "{si sI sF sF sF}", "power", &s->power,
                               "formula", &formula, "level", &s->level, "stretch", &s->stretch,
                               "whole_level", &s->whole_level) == 0 &&
                   s->power >= 0 && s->power <= 2 && formula >= -1 &&
                   formula < (json_int_t)model->graph.node_count && s->level > 0 &&
                   s->stretch >= 0 && s->whole_level > 0;
        s->formula = formula < 0 ? SIZE_MAX : (size_t)formula;
    }
    return is_sound;
}

static bool read_interval(json_t *entry, odl_interval *interval) {
    json_t *se = NULL, *low = NULL, *high = NULL;
    const char *status = NULL, *combination = NULL;
    if (json_unpack(entry, "[oooss!]", &se, &low, &high, &status, &combination) != 0)
        return false;
    *interval = (odl_interval){number_of(se), number_of(low), number_of(high), 0, combination};
    const char *const *names = odl_estimate_status_names();
    while (names[interval->status] && strcmp(names[interval->status], status) != 0)
        interval->status++;
    return names[interval->status] != NULL;
}

/* NULL unless the text has just so many finite numbers. */
static const double *decode(const char *text, size_t count, odl_arena *arena) {
    gsize bytes = 0;
    g_autofree double *numbers = (void *)g_base64_decode(text, &bytes);
    return bytes == count * sizeof(double) && odl_all_finite(numbers, count)
               ? odl_arena_copy(arena, numbers, count, sizeof(double))
               : NULL;
}

static bool read_arrays(const char *root, const char *draws, odl_uncertainty *u, odl_arena *arena) {
    const double *packed = decode(root, u->varied * (u->varied + 1) / 2, arena),
                 *drawn = decode(draws, u->varied * ODL_DOUBT_DRAWS, arena);
    if (!packed || !drawn)
        return false;
    for (size_t r = 0, at = 0; r < u->varied; at += u->varied - r++)
        odl_copy(u->root + r * odl_varied_stride(u->varied) + r, packed + at, u->varied - r);
    odl_copy(u->draws, drawn, u->varied * ODL_DOUBT_DRAWS);
    return true;
}

/* `list` may be NULL. */
static bool read_axes(const json_t *list, size_t states, odl_uncertainty *u, odl_arena *arena) {
    if (!list)
        return true;
    u->axes = ODL_NEW(arena, double, (states * states));
    for (size_t k = 0; u->axes && k < states * states; k++)
        u->axes[k] = number_of(json_array_get(list, k));
    return u->axes && json_array_size(list) == states * states &&
           odl_all_finite(u->axes, states * states);
}

static bool read_rest(const json_t *whole, const odl_model *model, odl_uncertainty *u) {
    const json_t *intervals = json_object_get(whole, "intervals");
    u->interval = number_of(json_object_get(whole, "interval"));
    u->freedom = number_of(json_object_get(whole, "freedom"));
    u->most_doubt = number_of(json_object_get(whole, "most_doubt"));
    bool is_sound = u->interval > 0 && isfinite(u->interval) && u->freedom >= 1 &&
                    u->most_doubt >= 0 &&
                    json_array_size(intervals) == odl_estimate_count(model->equations);
    for (size_t k = 0; is_sound && k < json_array_size(intervals); k++)
        is_sound = read_interval(json_array_get(intervals, k), &u->intervals[k]);
    return is_sound && read_sensors(json_object_get(whole, "sensors"), model, u->sensors) &&
           read_sizes(json_object_get(whole, "process"), u->process, model->graph.states) &&
           read_sizes(json_object_get(whole, "speeds"), u->speeds, model->graph.states);
}

odl_status odl_uncertainty_from_text(const char *text, odl_model *model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    json_auto_t *whole = json_loads(text, 0, NULL);
    int first = 0, varied = 0;
    const char *root = NULL, *draws = NULL;
    const bool has_sizes = json_unpack(whole, "{si si ss ss}", "first_varied", &first, "varied",
                                       &varied, "root", &root, "draws", &draws) == 0 &&
                           first >= 0 && varied >= 0 && varied <= ODL_MOST_VARIED &&
                           (size_t)first + (size_t)varied <= model->graph.parameters &&
                           model->graph.states <= ODL_MOST_UNCERTAIN_STATES;
    odl_uncertainty *u =
        has_sizes ? odl_uncertainty_create(model, (size_t)first, (size_t)varied, &arena) : NULL;
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!u || !read_arrays(root, draws, u, &arena) || !read_rest(whole, model, u) ||
        !read_axes(json_object_get(whole, "axes"), model->graph.states, u, &arena))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the model's \"%s\" is malformed",
                        ODL_UNCERTAINTY_KEY);
    return odl_model_set_uncertainty(model, u, error);
}
