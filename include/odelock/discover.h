/* Finding formulas for the slopes of the measured columns, or for the networks in equations. */
#ifndef ODELOCK_DISCOVER_H
#define ODELOCK_DISCOVER_H

#include <odelock/fit.h>

/* A request past one of these is refused with ODL_ERROR_LIMIT. */
enum {
    ODL_DISCOVER_MAX_VARIABLES = 32, /* states and inputs, or different arguments of networks */
    ODL_DISCOVER_MAX_DEGREE = 8,
    ODL_DISCOVER_MAX_TERMS = 16,     /* of one formula */
    ODL_DISCOVER_MAX_OWN_TERMS = 32, /* among the options' `terms` */
};

/* "rational", "trig" and so on, ended by NULL. */
ODL_API const char *const *odl_function_names(void);

typedef struct odl_discover_options {
    /* Each net(...) in these gets a formula, and the rest stays. NULL: each measured column gets
     * one for its slope, in all the columns and inputs. */
    const odl_equations *equations;

    /* More terms to try, as in "x*exp(-k*y), max(x - 1, 0)", or NULL. A name that is no variable is
     * a parameter. */
    const char *terms;
    /* The families of functions to try beside polynomials, or just "none". Without any: all. */
    const char *const *functions;
    size_t function_count;
    int degree;        /* of polynomials, or ODL_CHOOSE */
    size_t most_terms; /* in each formula; 0 for the default */

    odl_hold hold;
    const odl_delay *delays;
    size_t delay_count;
    const odl_data *test; /* with the same columns, to be scored once at the end; or NULL */
    uint64_t seed;
    double time_limit;   /* seconds; 0 for none. The one option that gives up repeatability. */
    int threads;         /* 0: one for each core. The count changes no result. */
    odl_monitor monitor; /* when it asks to stop, the best equations so far are returned */
} odl_discover_options;

ODL_API odl_discover_options odl_discover_defaults(void);

typedef enum odl_finding {
    ODL_FOUND,       /* the chosen equations leave only what looks like noise */
    ODL_AMBIGUOUS,   /* so do others, which the data cannot tell from them */
    ODL_APPROXIMATE, /* they come near the network, but leave a pattern in the residuals */
    ODL_NOT_FOUND,   /* none come near the network, or nothing predicts the data */
} odl_finding;

/* "found", "ambiguous", "approximate" and "not found", ended by NULL. */
ODL_API const char *const *odl_finding_names(void);

/* Errors are RMS misses in units of each column's spread, over all columns. */
typedef struct odl_errors {
    double training;
    double held_out; /* NaN if the rows are too few; infinite if a run blows up */
} odl_errors;

/* One set of equations that the search judged. */
typedef struct odl_alternative {
    const char *equations; /* as odl_equations_parse() reads them */
    const char *formulas;  /* for people: the lines that have formulas, with rounded numbers */
    size_t terms, parameters;
    odl_errors errors;
    /* The criterion of choice, as a deviance, less that of the chosen equations. It is a little
     * below 0 where those were preferred for having fewer functions. */
    double score;
    bool is_chosen;
    bool is_rival; /* it says something else than the chosen one, and the data allow both */
} odl_alternative;

typedef struct odl_discovery {
    odl_finding finding;
    const char *assessment; /* the grounds, in plain sentences */
    size_t alternative_count;
    const odl_alternative *alternatives; /* from simple to accurate */
    odl_errors network;
    size_t searched_rows, held_out_rows;
    size_t fitted;       /* sets of equations that were fitted to the trajectories */
    bool stopped;        /* early, by the monitor or the time limit */
    odl_fit_summary fit; /* of the last fit, that of the chosen equations to all the rows */
} odl_discovery;

/* Gives a model of the chosen equations, and what the search found. Where that is ODL_NOT_FOUND,
 * the call still succeeds, and *model is NULL. */
ODL_API odl_status odl_discover(const odl_data *data, const odl_discover_options *options,
                                odl_model **model, odl_discovery **discovery, odl_error *error);
ODL_API void odl_discovery_free(odl_discovery *discovery);

#endif
