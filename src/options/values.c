/* Strict readers, from the text of an option to its fields. */
#include "base/arena.h"
#include "base/error.h"

#include <odelock/fit.h>
#include <odelock/options.h>

#include <glib.h>
#include <math.h>

/* A duration that waits for the unit of time. */
typedef struct pending {
    const char *option;
    odl_duration duration;
    double *value;
    const struct pending *earlier;
} pending;

struct odl_option_store {
    odl_arena arena;
    const pending *durations;
};

/* One option on its way into a struct. */
typedef struct reading {
    odl_option_store *store;
    const odl_option *option;
    const char *const *items; /* [count] */
    size_t count;
    void *field, *second;
} reading;

bool odl_option_number(const char *text, double *number) {
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end > text && end[strspn(end, " ")] == '\0' && isfinite(*number) && !strpbrk(text, "xX");
}

static bool parse_positive(const char *text, double *number) {
    *number = INFINITY;
    return g_str_equal(text, "inf") || (odl_option_number(text, number) && *number > 0);
}

/* Decimal, whatever zeros lead it. "1e6" is whole too, but not "1.000", which may mean 1000. */
static bool parse_whole(const char *text, uint64_t *whole) {
    guint64 digits = 0;
    double number = 0;
    if (g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &digits, NULL))
        *whole = digits;
    else if (strpbrk(text, "eE") && odl_option_number(text, &number) && number >= 0 &&
             number < 0x1p64 && number == floor(number))
        *whole = (uint64_t)number;
    else
        return false;
    return true;
}

/* The field is a bool, an int or enumeration, or 64 bits without a sign. False if it is too small.
 */
static bool put_whole(const reading *r, uint64_t whole) {
    if (r->option->field.size == sizeof(bool))
        *(bool *)r->field = whole != 0;
    else if (r->option->field.size == sizeof(uint64_t))
        *(uint64_t *)r->field = whole;
    else if (whole <= INT_MAX)
        *(int *)r->field = (int)whole;
    else
        return false;
    return true;
}

static bool read_one_of(const reading *r, const char *const *names) {
    for (size_t i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], r->items[0]) == 0)
            return put_whole(r, i);
    return false;
}

static bool read_switch(const reading *r) {
    return read_one_of(r, (const char *const[]){"no", "yes", NULL});
}

static bool read_choice(const reading *r) {
    return read_one_of(r, r->option->choices());
}

static bool read_whole(const reading *r) {
    uint64_t whole = 0;
    return parse_whole(r->items[0], &whole) && put_whole(r, whole);
}

static bool read_count(const reading *r) {
    uint64_t whole = 0;
    return parse_whole(r->items[0], &whole) && whole > 0 && put_whole(r, whole);
}

static bool read_nonnegative(const reading *r) {
    return odl_option_number(r->items[0], r->field) && *(double *)r->field >= 0;
}

static bool read_positive(const reading *r) {
    return parse_positive(r->items[0], r->field);
}

static bool parse_duration(const char *text, odl_duration *duration) {
    *duration = (odl_duration){0};
    return parse_positive(text, &duration->value) ||
           (odl_duration_parse(text, duration, NULL) == ODL_OK && duration->unit &&
            duration->value > 0);
}

static bool read_seconds(const reading *r) {
    odl_duration duration;
    return parse_duration(r->items[0], &duration) &&
           odl_duration_in(duration, ODL_SECONDS, r->field, NULL) == ODL_OK;
}

static bool read_interval(const reading *r) {
    odl_time_unit *unit = r->second;
    odl_duration duration;
    if (!parse_duration(r->items[0], &duration))
        return false;
    *unit = *unit ? *unit : duration.unit;
    return odl_duration_in(duration, *unit, r->field, NULL) == ODL_OK;
}

static bool read_time_unit(const reading *r) {
    return odl_time_unit_parse(r->items[0], r->field, NULL) == ODL_OK;
}

/* Until it is converted, *value is the number as it was written. */
static void postpone(const reading *r, odl_duration duration, double *value) {
    *value = duration.value;
    pending *added = ODL_NEW(&r->store->arena, pending, 1);
    if (added && isfinite(duration.value)) {
        *added = (pending){r->option->name, duration, value, r->store->durations};
        r->store->durations = added;
    }
}

static bool read_duration(const reading *r) {
    odl_duration duration;
    if (!parse_duration(r->items[0], &duration))
        return false;
    postpone(r, duration, r->field);
    return true;
}

static bool read_text(const reading *r) {
    *(const char **)r->field = odl_arena_copy_text(&r->store->arena, r->items[0]);
    return r->items[0][0] != '\0';
}

/* Either end may be left out. */
static bool read_rows(const reading *r) {
    g_auto(GStrv) ends = g_strsplit(r->items[0], ":", -1);
    uint64_t first = 0, end = SIZE_MAX;
    if (g_strv_length(ends) != 2 || (*ends[0] && !parse_whole(ends[0], &first)) ||
        (*ends[1] && !(parse_whole(ends[1], &end) && first < end)))
        return false;
    *(size_t *)r->field = first;
    *(size_t *)r->second = end;
    return true;
}

/* Room for the items, which the option's fields then point to and count. */
static void *new_list(const reading *r, size_t item_size) {
    void *list = odl_arena_take(&r->store->arena, r->count, item_size);
    *(const void **)r->field = list;
    *(size_t *)r->second = list ? r->count : 0;
    return list;
}

static bool read_names(const reading *r) {
    const char **names = new_list(r, sizeof *names);
    for (size_t i = 0; names && i < r->count; i++) {
        names[i] = odl_arena_copy_text(&r->store->arena, r->items[i]);
        if (r->items[i][0] == '\0')
            return false;
    }
    return true;
}

static bool read_numbers(const reading *r) {
    double *numbers = new_list(r, sizeof *numbers);
    for (size_t i = 0; numbers && i < r->count; i++)
        if (!parse_positive(r->items[i], &numbers[i]))
            return false;
    return true;
}

static bool read_durations(const reading *r) {
    double *values = new_list(r, sizeof *values);
    for (size_t i = 0; values && i < r->count; i++) {
        odl_duration duration;
        if (!parse_duration(r->items[i], &duration))
            return false;
        postpone(r, duration, &values[i]);
    }
    return true;
}

static bool read_delays(const reading *r) {
    odl_delay *delays = new_list(r, sizeof *delays);
    for (size_t i = 0; delays && i < r->count; i++) {
        const char *equals = strrchr(r->items[i], '=');
        odl_duration duration = {0};
        if (!equals || equals == r->items[i] ||
            !(odl_option_number(equals + 1, &duration.value) ||
              odl_duration_parse(equals + 1, &duration, NULL) == ODL_OK) ||
            duration.value < 0)
            return false;
        g_autofree char *name = g_strstrip(g_strndup(r->items[i], (size_t)(equals - r->items[i])));
        delays[i].input = odl_arena_copy_text(&r->store->arena, name);
        postpone(r, duration, &delays[i].time);
    }
    return true;
}

static bool read_layers(const reading *r) {
    odl_network *network = r->field;
    bool *is_none = r->second;
    network->layer_count = 0;
    *is_none = r->count == 1 && g_ascii_strcasecmp(r->items[0], "none") == 0;
    if (*is_none)
        return true;
    if (r->count == 0 || r->count > ODL_MAX_LAYERS)
        return false;
    network->layer_count = r->count;
    for (size_t l = 0; l < r->count; l++) {
        uint64_t width = 0;
        if (!parse_whole(r->items[l], &width) || width == 0)
            return false;
        network->layers[l] = width;
    }
    return true;
}

_Static_assert(ODL_MAX_LAYERS == 64, "a message below states the limit");

static const char duration_expected[] =
    "a number above 0, and perhaps a unit, as in 30s, 5min or 24h";

static const struct {
    bool (*read)(const reading *r);
    const char *expected; /* completes "--option needs ..."; NULL for the option's choices */
} readers[] = {
    [ODL_VALUE_FLAG] = {read_switch, "yes or no"},
    [ODL_VALUE_SWITCH] = {read_switch, "yes or no"},
    [ODL_VALUE_CHOICE] = {read_choice, NULL},
    [ODL_VALUE_WHOLE] = {read_whole, "a whole number, 0 or more"},
    [ODL_VALUE_COUNT] = {read_count, "a whole number above 0"},
    [ODL_VALUE_NONNEGATIVE] = {read_nonnegative, "a number, 0 or more"},
    [ODL_VALUE_POSITIVE] = {read_positive, "a number above 0"},
    [ODL_VALUE_SECONDS] = {read_seconds, duration_expected},
    [ODL_VALUE_DURATION] = {read_duration, duration_expected},
    [ODL_VALUE_INTERVAL] = {read_interval, duration_expected},
    [ODL_VALUE_TIME_UNIT] = {read_time_unit, NULL},
    [ODL_VALUE_TEXT] = {read_text, "a value"},
    [ODL_VALUE_PATH] = {read_text, "a file's name"},
    [ODL_VALUE_METHOD] = {read_text, "a method's name"},
    [ODL_VALUE_ROWS] = {read_rows, "A:B with A below B, as in 0:500 or 500:"},
    [ODL_VALUE_NAMES] = {read_names, "a list of names"},
    [ODL_VALUE_NUMBERS] = {read_numbers, "a list of numbers above 0, as in 0.1,0.05"},
    [ODL_VALUE_DURATIONS] = {read_durations,
                             "a list of numbers above 0, as in 0.1,0.05 or 1h,30min"},
    [ODL_VALUE_DELAYS] = {read_delays,
                          "a list of inputs with their delays, as in u=3,v=0 or u=5min"},
    [ODL_VALUE_LAYERS] = {read_layers, "1 to 64 widths above 0, as in 50,50, or none"},
};

bool odl_option_is_list(const odl_option *option) {
    return option->kind >= ODL_VALUE_NAMES;
}

/* Joins words [count] as "a, b or c", with those two separators. */
static char *join(const char *const *words, size_t count, const char *between, const char *last) {
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            g_string_append(joined, i + 1 < count ? between : last);
        g_string_append(joined, words[i]);
    }
    return g_string_free(joined, false);
}

static odl_status refuse(const reading *r, odl_error *error) {
    const odl_option *option = r->option;
    const char *const *names = readers[option->kind].expected ? NULL : option->choices();
    g_autofree char *expected = names ? join(names, g_strv_length((char **)names), ", ", " or ")
                                      : g_strdup(readers[option->kind].expected);
    g_autofree char *given = join(r->items, r->count, ",", ",");
    const bool too_long = option->kind == ODL_VALUE_LAYERS && r->count > ODL_MAX_LAYERS;
    return ODL_FAIL(error, too_long ? ODL_ERROR_LIMIT : ODL_ERROR_ARGUMENT,
                    "--%s needs %s, not \"%.100s\"", option->name, expected, given);
}

odl_status odl_option_set(odl_option_store *store, const odl_option *option,
                          const char *const *items, size_t count, void *settings,
                          odl_error *error) {
    const reading r = {.store = store,
                       .option = option,
                       .items = items,
                       .count = count,
                       .field = (char *)settings + option->field.offset,
                       .second = (char *)settings + option->second.offset};
    const bool valid = (count == 1 || odl_option_is_list(option)) && readers[option->kind].read(&r);
    if (store->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    return valid ? ODL_OK : refuse(&r, error);
}

odl_status odl_option_store_convert(const odl_option_store *store, const odl_data *data,
                                    odl_time_unit unit, odl_error *error) {
    for (const pending *p = store->durations; p; p = p->earlier) {
        odl_error cause;
        const odl_status status = data ? odl_data_duration(data, p->duration, p->value, &cause)
                                       : odl_duration_in(p->duration, unit, p->value, &cause);
        if (status != ODL_OK)
            return ODL_FAIL(error, status, "--%s %s", p->option, cause.message);
    }
    return ODL_OK;
}

odl_status odl_option_store_create(odl_option_store **store, odl_error *error) {
    *store = g_try_new0(odl_option_store, 1);
    return *store ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}

void odl_option_store_free(odl_option_store *store) {
    if (store)
        odl_arena_release(&store->arena);
    g_free(store);
}
