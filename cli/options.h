/* Options as tables. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "support.h"

/* A kind of value, and the C type that holds it. */
typedef struct value_type {
    bool (*parse)(const char *text, void *target); /* NULL for a choice */
    const char *expected;                          /* completes "--option needs ..." */
    const char *const *(*choices)(void);           /* the names of an enumeration's values */
    const char *const *(*suggestions)(void);       /* optional: what a shell offers for `parse` */
    bool is_list;                                  /* repeating the option adds to it */
} value_type;

/* A table of these ends with a zero entry. */
typedef struct option {
    const char *name;
    const char *placeholder; /* for the value, in the help */
    const value_type *type;  /* NULL for a flag, which sets a bool */
    size_t offset;           /* of the target, in the struct that the table fills */
    const char *help;
} option;

/* The one short option is -o, for --output. */
char short_name(const option *entry);

extern const value_type text_value;        /* const char *, not empty */
extern const value_type path_value;        /* const char *, a file's name */
extern const value_type positive_value;    /* double */
extern const value_type nonnegative_value; /* double */
extern const value_type count_value;       /* size_t, from 1 */
extern const value_type whole_value;       /* size_t, from 0 */
extern const value_type int_count_value;   /* int, from 1 */
extern const value_type int_whole_value;   /* int, from 0 */
extern const value_type seed_value;        /* uint64_t */
extern const value_type switch_value;      /* bool */
extern const value_type list_value;        /* char **, ended by NULL */

/* Decimal and finite, with nothing but spaces around it. */
bool parse_number(const char *text, double *number);
/* Decimal, whatever zeros lead it; "1e6" is a whole number too. */
bool parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *whole);
/* Splits at commas, but not at "\,", and trims each item. NULL if one is empty. */
char **split_list(const char *text);

/* Tables that several commands share, with the struct that each fills. */
extern const option column_options[];   /* odl_columns */
extern const option hold_options[];     /* odl_hold */
extern const option table_options[];    /* odl_table_options */
extern const option solver_options[];   /* odl_solver */
extern const option network_options[];  /* odl_network */
extern const option hidden_options[];   /* odl_fit_options */
extern const option training_options[]; /* odl_fit_options */

extern const value_type activation_value; /* odl_activation */
extern const value_type method_value;     /* const char * */
extern const value_type rows_value;       /* odl_table_options */

#endif
