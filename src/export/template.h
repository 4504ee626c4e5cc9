/* Text for one model, from the files of runtime/, which the build embeds.
 *
 * A template is real source. Expanding it does the part of a preprocessor's work that spares the
 * reader: `#if HAS_...` and `#if !HAS_...` are decided, `#include "sample/..."` becomes the model's
 * own text, other files of runtime/ and portable/ are put in place, less the inline functions that
 * nothing calls, and model_ and MODEL_ become the model's name. Under HAS_DEVICES, each function
 * and constant is then marked with MODEL_DEVICE, so the templates must be valid as C++ too. */
#ifndef ODL_EXPORT_TEMPLATE_H
#define ODL_EXPORT_TEMPLATE_H

#include "export/plan.h"
#include "report/markup.h"

typedef struct odl_embedded_file {
    const char *name;
    const unsigned char *text;
} odl_embedded_file;

/* Ended by a zero entry. */
extern const odl_embedded_file odl_runtime_files[];

/* NULL if there is no such file. */
const char *odl_runtime_file(const char *name);

/* Both lists end with a zero entry. A feature that is not listed is off. */
typedef struct odl_feature {
    const char *name;
    bool on;
} odl_feature;

typedef struct odl_template odl_template;

typedef struct odl_slot {
    const char *name;
    void (*write)(const odl_template *t, odl_buffer *out);
} odl_slot;

struct odl_template {
    const odl_export_plan *plan;
    const odl_feature *features;
    const odl_slot *slots;
    const void *context; /* for the slots */
};

void odl_template_expand(const odl_template *t, const char *file, odl_buffer *out);

/* As odl_markup_add(), with the model's name put in. No argument may hold a user's text. */
ODL_PRINTF(3)
void odl_template_add(const odl_template *t, odl_buffer *out, const char *format, ...);

/* Writes `text` to a file, and empties it. */
odl_status odl_flush_text(odl_buffer *text, const char *path, odl_error *error);

/* `text` with each match of a regular expression replaced. The caller frees it with g_free(). */
char *odl_replaced(const char *text, const char *pattern, const char *replacement);

/* A finite number in the fewest digits that give it back, as C, Python, JSON and XML read it. */
odl_label odl_literal(double value);

/* Adds item number `place` of a list, after `line_break` if the line is full. */
void odl_list_add(odl_buffer *out, size_t place, const char *item, const char *line_break);
void odl_list_numbers(odl_buffer *out, const double *values, size_t count, const char *line_break);

/* Both define `name` as a flat array of doubles in C. */
void odl_write_vector(odl_buffer *out, const char *name, const double *values, size_t count);
void odl_write_matrix(odl_buffer *out, const char *name, const double *values, size_t rows,
                      size_t columns);

#endif
