/* Equations that the user writes, in the language of docs/equations-reference.md.
 *
 * Give them to odl_table_options, which then reads the columns that they name, and to
 * odl_fit_options. The result is a model like any other. */
#ifndef ODELOCK_EQUATIONS_H
#define ODELOCK_EQUATIONS_H

#include <odelock/model.h>

/* A text past one of these is refused with ODL_ERROR_LIMIT. */
enum {
    ODL_EQUATIONS_MAX_BYTES = 1 << 20,
    ODL_EQUATIONS_MAX_NESTING = 200, /* open brackets and operators that wait for an operand */
    ODL_EQUATIONS_MAX_NAME_BYTES = 200,
    ODL_EQUATIONS_MAX_STATES = 500,
    ODL_EQUATIONS_MAX_PARAMETERS = 1000,
    ODL_EQUATIONS_MAX_NETWORKS = 32,
};

typedef struct odl_equations odl_equations;

/* `name` is what messages call the text, as in "NAME, line 3, column 5", and may be NULL. A mistake
 * is ODL_ERROR_DATA. */
ODL_API odl_status odl_equations_parse(const char *text, const char *name,
                                       odl_equations **equations, odl_error *error);
ODL_API odl_status odl_equations_load(const char *path, odl_equations **equations,
                                      odl_error *error);
ODL_API void odl_equations_free(odl_equations *equations);

/* Fills `columns` with the measured columns and the inputs that the equations find among
 * names [count], for data that come from no table. `time` is the name of time, which is listed as
 * an input if the equations read it. `chosen` [count + 1] holds the two lists. */
ODL_API odl_status odl_equations_choose_columns(const odl_equations *equations,
                                                const char *const *names, size_t count,
                                                const char *time, const char **chosen,
                                                odl_columns *columns, odl_error *error);

/* The equations of a model, as they were written but with the fitted values in place of the
 * guesses. NULL if the model has none. Free the text with odl_bytes_free(). */
ODL_API char *odl_model_equations(const odl_model *model);

typedef enum odl_estimate_status {
    ODL_ESTIMATE_OK,
    ODL_ESTIMATE_AT_BOUND,
    ODL_ESTIMATE_NOT_IDENTIFIED,
    ODL_ESTIMATE_UNKNOWN, /* the fit was stopped, or had no more measurements than unknowns */
} odl_estimate_status;

/* "ok", "at bound", "not identified" and "unknown", ended by NULL. */
ODL_API const char *const *odl_estimate_status_names(void);

/* The strings live as long as the model. What is unknown is NaN, and what has no end infinite. */
typedef struct odl_estimate {
    const char *name;
    double value, se;
    double low, high; /* of the 95% interval */
    odl_estimate_status status;
    /* Of one that is not identified: changes that together leave the fit as it is, such as
     * "a +1%, b -1%". Otherwise, or if it is free all alone, empty. */
    const char *combination;
} odl_estimate;

/* Of each parameter, and then of each definition that depends on parameters alone. `estimates` has
 * room for the `estimate_count` of odl_model_describe(). */
ODL_API odl_status odl_model_estimates(const odl_model *model, odl_estimate *estimates,
                                       odl_error *error);

#endif
