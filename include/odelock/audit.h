/* Whether a model depends on its solver, and the repair of one that does.
 *
 * An output's gap is the RMS difference between two free runs, in units of its spread. Each output
 * has its own tolerance. Where one gap is given, it is that of the output with the largest share of
 * its tolerance, which decides. Runs restart at the model's horizon. */
#ifndef ODELOCK_AUDIT_H
#define ODELOCK_AUDIT_H

#include <odelock/model.h>

typedef struct odl_audit_options {
    double tolerance;  /* of every output's gap; 0: each has its own */
    size_t warmup;     /* the first rows of a series, which set its start state; 0: the model's */
    size_t most_rows;  /* of more rows than this, an even sample is audited; 0: all */
    bool verdict_only; /* leaves out the methods, the steps, the spectrum and the cheapest solver */
    int threads;       /* 0: one for each core. The count changes no result. */
    odl_monitor monitor;
} odl_audit_options;

ODL_API odl_audit_options odl_audit_defaults(void);

typedef enum odl_trial_status {
    ODL_TRIAL_AGREES,   /* with the model's own solver, to within the tolerance */
    ODL_TRIAL_DIFFERS,  /* from it by more */
    ODL_TRIAL_UNSTABLE, /* the method amplifies what the field does not: no fault of the model's */
    ODL_TRIAL_FAILED,   /* the solve blew up, or its Newton iteration did not converge */
    ODL_TRIAL_SKIPPED,  /* the solve would take far longer than the rest of the audit */
} odl_trial_status;

/* In the enumeration's order, ended by NULL. */
ODL_API const char *const *odl_trial_status_names(void);

/* The model run under one solver. A difference is NaN if either of its runs did not finish. */
typedef struct odl_trial {
    odl_solver solver;
    odl_trial_status status;
    double from_data; /* RMS over the outputs; NaN too when the data hold start states only */
    double from_reference;
    double from_own; /* the run under the model's own solver */
    double cost;     /* roughly, in evaluations of the field */
} odl_trial;

typedef struct odl_complex {
    double re, im;
} odl_complex;

/* An eigenvalue of the field's Jacobian at some point of the runs, times the step. */
typedef struct odl_mode {
    odl_complex z;
    double growth; /* of this mode in one step of the method; the field's own is exp(z.re) */
    bool inside;   /* the stability region, where growth is at most 1 */
    bool unstable; /* outside it although the mode decays */
} odl_mode;

/* A closed polygon; its last point is not repeated. */
typedef struct odl_outline {
    size_t count;
    const odl_complex *points;
} odl_outline;

typedef struct odl_spectrum {
    double step; /* the fixed step in effect, or an adaptive method's mean step */
    size_t mode_count;
    const odl_mode *modes;
    size_t unstable_count;

    /* The stability region of the model's method within a window that holds every mode. Fill the
     * outlines together by the even-odd rule. */
    odl_complex low, high; /* the window's corners */
    size_t outline_count;
    const odl_outline *outlines;
} odl_spectrum;

/* The one run in which the model's solver strays most from the reference, thinned for drawing. */
typedef struct odl_audit_run {
    size_t series;
    size_t rows, states;
    const double *times;     /* [rows] */
    const double *own;       /* [rows][states], in the data's units, like the next two */
    const double *reference; /* NaN from where it failed */
    const double *measured;  /* NaN where nothing was */
} odl_audit_run;

typedef struct odl_output_gap {
    const char *name;
    double gap, tolerance;
} odl_output_gap;

/* One of odl_model_estimates(). The last two are NaN if it could not be fitted again. */
typedef struct odl_audit_estimate {
    const char *name;
    double value;
    double converged; /* as a converged solver would have it */
    double shift;     /* the difference, in standard errors; NaN for one that has none */
} odl_audit_estimate;

typedef struct odl_audit {
    odl_verdict verdict;
    char sentence[512]; /* the verdict in plain words, and what to do next */
    double gap;         /* own.from_reference; infinite if the reference blew up */
    double tolerance;
    size_t output_count, deciding_output;
    const odl_output_gap *outputs;
    double horizon;
    size_t rows, audited_rows; /* given, and in the sample */
    bool has_data;             /* states are measured beyond the starts */

    /* Its step is the one that was in effect in training. For a given solution its solver is the
     * nearest of the library's, or one whose method is "unknown". */
    odl_trial own;
    char own_solver[128]; /* in words */
    odl_trial reference;
    double uncertainty; /* the reference's gap from the solve before, at a looser tolerance */
    bool converged;     /* that is too small to change the verdict */
    odl_audit_run worst;

    /* Every method: fixed-step ones at the model's step, adaptive ones at default tolerances. Of
     * more than 100000 rows, these and the steps run a sample. */
    size_t method_count;
    const odl_trial *methods;

    /* The model's method at steps from well below its own to well above, in that order. An
     * adaptive method has its tolerances varied instead. */
    size_t step_count;
    const odl_trial *steps;

    odl_spectrum spectrum;

    /* The cheapest solver that the lock accepts, which may be the model's own. It has no method if
     * only an unknown solver will do. */
    odl_trial cheapest;

    /* Of a model of equations, unless only the verdict was asked for. */
    size_t estimate_count;
    const odl_audit_estimate *estimates;
} odl_audit;

/* Audits a model from the start states, times and inputs of `data`, whose other states may be
 * missing. A dependent model is a result, not a failure. */
ODL_API odl_status odl_audit_model(const odl_model *model, const odl_data *data,
                                   const odl_audit_options *options, odl_audit **audit,
                                   odl_error *error);

/* The runs that a solver outside the library gave. */
typedef struct odl_ode_solution {
    const double *states; /* [start_count][time_count][states]; not finite where it failed */
    const char *solver;   /* optional: what to call it */
    odl_precision precision;
    size_t evaluations; /* of the field, if they were counted */
} odl_ode_solution;

/* A field that was trained elsewhere, and where to run it. */
typedef struct odl_ode_runs {
    const odl_ode *ode; /* only ever called on the calling thread */
    odl_solver solver;  /* as in training; without a step, a fixed one is the median interval */
    size_t start_count;
    const double *starts; /* [start_count][states] */
    size_t time_count;
    const double *times; /* [time_count], forward or backward; each start is at the first */
    double horizon;      /* for a chaotic system, how far ahead the field predicts; 0: no limit */

    /* The rest is optional. */
    odl_precision precision; /* in which the callback computes */

    /* The run to judge, in place of the library's under `solver`. That is then the nearest of the
     * library's solvers, about which others are tried, or has no method. */
    odl_ode_solution solution;

    /* Times that no step of the reference crosses, such as those around a brief forcing. */
    size_t stop_count;
    const double *stops;

    /* States that are judged together, such as one quantity in every sample of a batch. By default
     * each state is an output, called y[0], y[1] and so on. */
    size_t output_count;
    const size_t *output_of_state;   /* [states] */
    const char *const *output_names; /* [output_count], or NULL */

    /* A graph and its tensors as batch.h has them, in `precision`, which the library runs in place
     * of the callback. The ODE then needs only its number of states, and has no inputs. */
    const char *graph;
    const void *const *parameters;
} odl_ode_runs;

/* The same audit of a callback. Spreads are the runs' own, and the default tolerance is 1e-4. The
 * verdict takes few evaluations; the rest is held to a fixed multiple of those. */
ODL_API odl_status odl_audit_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                                 odl_audit **audit, odl_error *error);

/* The lock of odl_predict() for such a field: fails with ODL_ERROR_LOCKED if its runs under the
 * `asked` solver differ from those under its own. It needs output names, and reads no solution. */
ODL_API odl_status odl_check_ode_solver(const odl_ode_runs *runs, const odl_solver *asked,
                                        odl_error *error);

ODL_API void odl_audit_free(odl_audit *audit);

typedef struct odl_repair_options {
    double tolerance;  /* that the new model must meet; 0: each output's own */
    size_t warmup;     /* as for an audit */
    size_t iterations; /* of the refit; 0 leaves the choice to it */
    uint64_t seed;
    int threads;
    odl_monitor monitor;
} odl_repair_options;

ODL_API odl_repair_options odl_repair_defaults(void);

typedef struct odl_repair_side {
    odl_solver solver;
    odl_verdict verdict;
    double gap, tolerance;
    /* Of the run under a converged solver: from the old model under its own solver, and from the
     * data (NaN if they hold start states only). */
    double from_old, from_data;
} odl_repair_side;

typedef struct odl_repair_summary {
    odl_repair_side before, after;
    double tolerance; /* after.tolerance */
    double horizon;   /* of both sides' runs; under chaos it may be shorter than the old model's */
    bool refitted;    /* false if the model was independent already, and is returned as it was */
} odl_repair_summary;

/* Refits the network, under an accurate solver, to the steps that `model` takes from the start
 * states and inputs of `data`. The result has the same architecture, precision and scaling. Fails
 * with ODL_ERROR_FIT if no ODE takes those steps. Equations get the parameters that the audit
 * calls converged. `summary` may be NULL. */
ODL_API odl_status odl_repair(const odl_model *model, const odl_data *data,
                              const odl_repair_options *options, odl_model **repaired,
                              odl_repair_summary *summary, odl_error *error);

#endif
