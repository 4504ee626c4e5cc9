/* Users' words: names, labels, and cells that are quoted in messages. */
#ifndef ODL_DATA_TEXT_H
#define ODL_DATA_TEXT_H

#include "base/arena.h"
#include "data/names.h"

#include <glib.h>
#include <odelock/data.h>

/* A cell as a name or label: clean, and without the apostrophe that guards a formula. The caller
 * frees it with g_free(). */
char *odl_text_name(const char *cell);

/* Whether a spreadsheet would take the text for a formula, once leading apostrophes are gone. */
bool odl_text_is_formula(const char *text);

/* Whether `words`, which ends with NULL, holds the text in any letter case. */
bool odl_text_is_one_of(const char *text, const char *const *words);

/* Clean text that is short enough for a message. Use as odl_text_excerpt(cell).text. */
typedef struct odl_excerpt {
    char text[64];
} odl_excerpt;

odl_excerpt odl_text_excerpt(const char *text);

/* Adds an excerpt to a list for a message, which ends with "..." once it is long. */
void odl_text_list_add(GString *list, const char *item);

/* The unit of time in a column's name: "Time (min)", "t_ms", "Year" or "days since 2020". */
odl_time_unit odl_text_time_unit(const char *name);

/* Whether it is "date", "timestamp" or the like. */
bool odl_text_names_dates(const char *name);

/* Such as "s" or "(min)". */
bool odl_text_is_time_unit(const char *text);

/* How surely a column's name means time. */
typedef enum odl_time_name {
    ODL_NOT_TIME,
    ODL_PERHAPS_T, /* T, or t with an unknown unit: as likely a temperature */
    ODL_NAMED_T,
    ODL_NAMED_TIME,
} odl_time_name;

odl_time_name odl_text_time_name(const char *name);

#endif
