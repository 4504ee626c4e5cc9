/* Failures and memory. */
#ifndef CLI_SUPPORT_H
#define CLI_SUPPORT_H

#include <glib.h>
#include <odelock/odelock.h>

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const odl_status attempt_ = (call);                                                        \
        if (attempt_ != ODL_OK)                                                                    \
            return attempt_;                                                                       \
    } while (0)

/* Fills `error`, and yields `code`. The arguments must not include error->message. */
#define FAIL(error, code, ...)                                                                     \
    (g_snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), (error)->status = (code))
#define WRONG_USAGE(error, ...) FAIL(error, ODL_ERROR_ARGUMENT, __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_model, odl_model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_data, odl_data_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_table, odl_table_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_option_store, odl_option_store_free)

/* Returns `memory`, which came from GLib, and keeps it until the program ends. */
void *keep(void *memory);

/* Splits at commas, but not at "\,", and trims each item. The list is ended by NULL, and kept. */
char **split_list(const char *text);

/* Zeros [rows][width], for sizes that the user chose. They last until the program ends. */
odl_status new_numbers(size_t rows, size_t width, double **numbers, odl_error *error);

#endif
