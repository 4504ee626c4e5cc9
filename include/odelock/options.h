/* The table of options: the name, the kind of value, the field and the help of each. The command
 * line, its manual, Python's keywords and the digests of saved work all follow from it.
 *
 * A C program can set the fields of an options struct directly. It needs this header only to take
 * options as text, from a command line or a file of its own. */
#ifndef ODELOCK_OPTIONS_H
#define ODELOCK_OPTIONS_H

#include <odelock/data.h>

/* What an option's value is, and the type of the field that takes it. Numbers are decimal. */
typedef enum odl_value_kind {
    ODL_VALUE_FLAG,        /* bool: as a switch, but a command line gives it without a value */
    ODL_VALUE_SWITCH,      /* bool or int: yes or no */
    ODL_VALUE_CHOICE,      /* an enumeration or a bool: the place of one of `choices` */
    ODL_VALUE_WHOLE,       /* int, size_t or uint64_t: from 0 */
    ODL_VALUE_COUNT,       /* likewise, from 1 */
    ODL_VALUE_NONNEGATIVE, /* double */
    ODL_VALUE_POSITIVE,    /* double, which may be inf */
    ODL_VALUE_SECONDS,     /* likewise, unless another unit follows the number */
    ODL_VALUE_DURATION,    /* likewise, in the data's unit: see odl_option_store_convert() */
    ODL_VALUE_INTERVAL,    /* likewise, in the unit in the second field, which it sets if unknown */
    ODL_VALUE_TIME_UNIT,   /* odl_time_unit */
    ODL_VALUE_TEXT,        /* const char *, not empty */
    ODL_VALUE_PATH,        /* likewise: a file's name */
    ODL_VALUE_METHOD,      /* likewise: a name from odl_method_at() */
    ODL_VALUE_ROWS,        /* size_t, from A:B, with B in the second field */

    /* Lists. The field points to the items, and the second field counts them. */
    ODL_VALUE_NAMES,     /* const char * */
    ODL_VALUE_NUMBERS,   /* positive doubles */
    ODL_VALUE_DURATIONS, /* doubles, each as ODL_VALUE_DURATION */
    ODL_VALUE_DELAYS,    /* odl_delay, from NAME=T, where T is 0 or as ODL_VALUE_DURATION */
    ODL_VALUE_LAYERS, /* widths, or none, which sets the second field; the first is the odl_network
                         that holds and counts them */
} odl_value_kind;

/* A member of an options struct, in bytes. */
typedef struct odl_option_field {
    size_t offset, size;
} odl_option_field;

#define ODL_OPTION_FIELD(type, member)                                                             \
    { offsetof(type, member), sizeof(__typeof__(((type *)0)->member)) }

typedef struct odl_option {
    const char *name;        /* as on the command line, without the dashes */
    const char *placeholder; /* stands for the value in the help; NULL for a flag */
    odl_value_kind kind;
    odl_option_field field;
    const char *help;
    odl_option_field second;             /* where the kind says so */
    const char *const *(*choices)(void); /* ended by NULL; of a text, they are suggestions */
} odl_option;

/* Options that go together, and the struct that they fill. */
typedef enum odl_option_group {
    ODL_COLUMN_OPTIONS,     /* odl_columns */
    ODL_FILE_OPTIONS,       /* odl_table_options */
    ODL_HOLD_OPTIONS,       /* odl_hold */
    ODL_SOLVER_OPTIONS,     /* odl_solver */
    ODL_NETWORK_OPTIONS,    /* odl_fit_options: what a fit that continues a model cannot change */
    ODL_STRUCTURE_OPTIONS,  /* odl_fit_options: the rest of the model's form */
    ODL_TRAINING_OPTIONS,   /* odl_fit_options */
    ODL_CHECKPOINT_OPTIONS, /* odl_fit_options: these alone have no bearing on the result */
    ODL_START_OPTIONS,      /* odl_predict_options */
    ODL_LOCK_OPTIONS,       /* odl_predict_options */
    ODL_AUDIT_OPTIONS,      /* odl_audit_options */
    ODL_REPAIR_OPTIONS,     /* odl_repair_options */
    ODL_STUDY_OPTIONS,      /* odl_study_options */
    ODL_GRID_OPTIONS,       /* odl_study_options: the solvers to compare */
    ODL_TEST_OPTIONS,       /* odl_study_test */
    ODL_IMPORT_OPTIONS,     /* odl_import_options */
    ODL_EXPORT_OPTIONS,     /* odl_export_options */
    ODL_EXAMPLE_OPTIONS,    /* odl_example_options */
    ODL_DISCOVER_OPTIONS,   /* odl_discover_options */
} odl_option_group;

/* "column", "file" and so on, in the enumeration's order, ended by NULL. */
ODL_API const char *const *odl_option_group_names(void);

/* The group's rows, ended by one without a name. */
ODL_API const odl_option *odl_options(odl_option_group group);

ODL_API bool odl_option_is_list(const odl_option *option);

/* Owns the texts and lists that options have been set to, so it must outlive their structs. */
typedef struct odl_option_store odl_option_store;

ODL_API odl_status odl_option_store_create(odl_option_store **store, odl_error *error);
ODL_API void odl_option_store_free(odl_option_store *store);

/* Reads items [count] into the option's fields of the struct `settings`. Only a list has more
 * than one item. Set a group's options in its order. A bad value is ODL_ERROR_ARGUMENT, and a list
 * that is too long ODL_ERROR_LIMIT. */
ODL_API odl_status odl_option_set(odl_option_store *store, const odl_option *option,
                                  const char *const *items, size_t count, void *settings,
                                  odl_error *error);

/* A duration such as 24h has no value until the unit of time is known. This gives each that was
 * set its value, in the struct where it was set: as odl_data_duration() does, or where `data` is
 * NULL, in `unit`. */
ODL_API odl_status odl_option_store_convert(const odl_option_store *store, const odl_data *data,
                                            odl_time_unit unit, odl_error *error);

/* Reads a number as options do: decimal and finite, with nothing but spaces around it. */
ODL_API bool odl_option_number(const char *text, double *number);

#endif
