/* Methods, solver settings, and the solution of an ODE given as a callback. */
#ifndef ODELOCK_SOLVER_H
#define ODELOCK_SOLVER_H

#include <odelock/base.h>

/* A method with its settings. Zero in a field means "not given". */
typedef struct odl_solver {
    const char *method; /* a name from odl_method_at(), in any letter case */
    double step;        /* fixed step; given to an adaptive method, it turns error control off */
    double rtol;        /* relative tolerance of adaptive steps; default 1e-7 */
    double atol;        /* absolute tolerance, in scaled units for a model; default 1e-9 */
    int adams_order;    /* 1 to 4: that order (default 4); 5 to 11: torchdiffeq's ramp up to it */
    size_t max_steps; /* adaptive steps of a trajectory; default a million, and 100 for each row */
} odl_solver;

ODL_API odl_solver odl_solver_defaults(void);

/* Checks `solver` and fills in what is not given. Afterwards `method` is the library's own string,
 * and exactly one of `step` and the tolerances is nonzero. A fixed-step method without a step
 * takes `default_step`; pass 0 to make that an error. */
ODL_API odl_status odl_solver_resolve(odl_solver *solver, double default_step, odl_error *error);

/* Resolves `asked` as a change of a model's `locked` solver: unless it names another method, what
 * it leaves out is the locked one's. */
ODL_API odl_status odl_solver_complete(const odl_solver *locked, double default_step,
                                       odl_solver *asked, odl_error *error);

/* Writes a resolved solver for people to read, as in "rk4, step 0.01". Returns `text`. */
ODL_API const char *odl_solver_describe(const odl_solver *solver, char *text, size_t size);

/* Consecutive states whose error is measured together. */
typedef struct odl_state_part {
    size_t size;
    double rtol, atol;
} odl_state_part;

/* What one solve asks of its adaptive steps, besides the solver's settings. Zero asks nothing. */
typedef struct odl_step_rules {
    double first_step, longest_step;
    size_t steps_between_outputs; /* the most that may be tried from one output to the next */
    /* A step stands if each part is within its own tolerances. States after the last part have no
     * say. Without parts, all states are one, with the solver's tolerances. */
    size_t part_count;
    const odl_state_part *parts;
} odl_step_rules;

typedef struct odl_method_info {
    const char *name;
    const char *kind; /* "explicit Runge-Kutta", "implicit multistep" and so on */
    const char *citation;
    int order;
    int evaluations;     /* of the field for each step; for each Newton iteration if implicit */
    bool implicit;       /* solves equations by Newton's method */
    bool can_adapt;      /* has an error estimate */
    bool adapts_unasked; /* is adaptive when given neither a step nor a tolerance */
} odl_method_info;

ODL_API size_t odl_method_count(void);
ODL_API odl_method_info odl_method_at(size_t index);

/* How an input behaves between its samples. */
typedef enum odl_hold { ODL_HOLD_ZERO, ODL_HOLD_LINEAR } odl_hold;

/* y' = f(t, y, u). Both functions return false to stop the solve with ODL_ERROR_CALLBACK. */
typedef struct odl_ode {
    size_t states;
    bool (*slope)(double t, const double *y, const double *u, double *dydt, void *user);
    /* Optional, for implicit methods: dfdy[i][j] = d f_i / d y_j. Differences stand in for it. */
    bool (*jacobian)(double t, const double *y, const double *u, double *dfdy, void *user);
    void *user;
    const char *name; /* optional: what error messages call this system */

    /* Optional sampled inputs. No step crosses a sample at which they change. */
    size_t inputs;
    size_t input_rows;
    const double *input_times;  /* [input_rows], increasing */
    const double *input_values; /* [input_rows][inputs] */
    odl_hold hold;
} odl_ode;

typedef struct odl_solve_counts {
    size_t steps;       /* accepted */
    size_t rejections;  /* steps tried and thrown away */
    size_t evaluations; /* of the field, those for difference Jacobians included */
} odl_solve_counts;

/* Solves from y(times[0]) = start [states] into out [count][states]. The times run forward or
 * backward, and may repeat. `counts` may be NULL. */
ODL_API odl_status odl_solve(const odl_ode *ode, const odl_solver *solver, const double *start,
                             const double *times, size_t count, double *out,
                             odl_solve_counts *counts, odl_error *error);

#endif
