/* Standard initial value problems, for the comparisons with SUNDIALS. */
#ifndef BENCH_PROBLEMS_H
#define BENCH_PROBLEMS_H

#include <odelock/solver.h>

enum { MOST_STATES = 51, MOST_STEPS = 200000 };

typedef struct problem {
    const char *name;
    size_t states;
    void (*slope)(const struct problem *p, double t, const double *y, double *dydt);
    double start[MOST_STATES]; /* at t = 0 */
    double end;                /* time */
    double small; /* states below this size are held to an absolute error, not a relative one */
    double parameter;
} problem;

/* The 25 non-stiff problems of DETEST: Hull, Enright, Fellen and Sedgwick, "Comparing numerical
 * methods for ordinary differential equations", SIAM J. Numer. Anal. 9 (1972). */
enum { DETEST_PROBLEMS = 25 };
problem detest_problem(size_t index);

/* Robertson's reactions, and Van der Pol's oscillator at mu = 1000. */
enum { STIFF_PROBLEMS = 2 };
problem stiff_problem(size_t index);

/* The largest |y - reference| / (small + |reference|) among the states. */
double problem_error(const problem *p, const double *y, const double *reference);

/* Solves from the start to `end` through odl_solve(), into y [states], with rtol = tolerance and
 * atol = small * tolerance. Returns the number of evaluations, or 0 on a failure. */
size_t solve_with_odelock(const problem *p, const char *method, double tolerance, double end,
                          double *y);

#endif
