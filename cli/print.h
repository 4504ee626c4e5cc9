/* Text for people and JSON for programs. A command produces both, and --json picks one.
 *
 * Each print_... function writes one line, in which control characters are spelt out, so that a
 * name from a file cannot steer the terminal. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include "command.h"

/* What the command was asked for. */
G_GNUC_PRINTF(2, 3) void print_result(const invocation *call, const char *format, ...);
/* A whole text of the program's own, as it is. In JSON it is `text`. */
void print_document(const invocation *call, const char *text);
/* A labelled line of a summary, which --quiet drops. */
G_GNUC_PRINTF(3, 4)
void print_row(const invocation *call, const char *label, const char *format, ...);
/* To standard error: a remark that --quiet drops, and an error or warning that it does not. */
G_GNUC_PRINTF(2, 3) void print_note(const invocation *call, const char *format, ...);
G_GNUC_PRINTF(1, 2) void print_message(const char *format, ...);

/* Prints cells [rows][width] as results, in aligned columns. */
void print_table(const invocation *call, const char *const *cells, size_t rows, size_t width);

/* These texts last until the program ends. */
G_GNUC_PRINTF(1, 2) const char *format_text(const char *format, ...);
const char *printable(const char *text);
const char *join_names(const char *const *names, size_t count); /* "a, b, c" */
const char *join_choices(const char *const *names);             /* "a, b or c"; NULL ends them */
const char *counted(size_t count, const char *noun);            /* "1 row", "2 rows" */
const char *measured(double value);                             /* 3 digits, or "-" for NaN */
const char *duration_text(double value, odl_time_unit unit);    /* "90 min", or "90" */
const char *solver_text(const odl_solver *solver);

/* Sets a key of an object, which takes over `value`. */
void put(json_t *object, const char *key, json_t *value);

json_t *text_json(const char *text); /* null for NULL */
json_t *number_json(double number);  /* null unless it is finite */
json_t *count_json(size_t count);
json_t *names_json(const char *const *names, size_t count);

#endif
