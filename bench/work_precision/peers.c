#include "peers.h"

#include <arkode/arkode_erkstep.h>
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <string.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

/* SUNDIALS' calls return a negative flag on a failure, so a bitwise or of flags keeps any. */
typedef struct solve {
    const problem *problem;
    double rtol, atol, end;
    size_t evaluations;
    SUNContext context;
    N_Vector y;
    SUNMatrix matrix;
    SUNLinearSolver linear;
} solve;

static int slope(double t, N_Vector y, N_Vector dydt, void *user) {
    solve *s = user;
    s->evaluations++;
    s->problem->slope(s->problem, t, N_VGetArrayPointer(y), N_VGetArrayPointer(dydt));
    return 0;
}

static int run_explicit(solve *s, ARKODE_ERKTableID table) {
    void *memory = ERKStepCreate(slope, 0, s->y, s->context);
    int flags = ERKStepSetTableNum(memory, table);
    flags |= ERKStepSetErrFile(memory, NULL);
    flags |= ERKStepSetUserData(memory, s);
    flags |= ERKStepSStolerances(memory, s->rtol, s->atol);
    flags |= ERKStepSetMaxNumSteps(memory, MOST_STEPS);
    flags |= ERKStepSetStopTime(memory, s->end);
    flags |= ERKStepEvolve(memory, s->end, s->y, &(double){0}, ARK_NORMAL);
    ERKStepFree(&memory);
    return flags;
}

static int run_multistep(solve *s, int family) {
    void *memory = CVodeCreate(family, s->context);
    SUNNonlinearSolver fixed_point = SUNNonlinSol_FixedPoint(s->y, 0, s->context);
    int flags = CVodeInit(memory, slope, 0, s->y);
    flags |= CVodeSetErrFile(memory, NULL);
    flags |= CVodeSetUserData(memory, s);
    flags |= CVodeSStolerances(memory, s->rtol, s->atol);
    flags |= family == CV_ADAMS ? CVodeSetNonlinearSolver(memory, fixed_point)
                                : CVodeSetLinearSolver(memory, s->linear, s->matrix);
    flags |= CVodeSetMaxNumSteps(memory, MOST_STEPS);
    flags |= CVodeSetStopTime(memory, s->end);
    flags |= CVode(memory, s->end, s->y, &(double){0}, CV_NORMAL);
    CVodeFree(&memory);
    SUNNonlinSolFree(fixed_point);
    return flags;
}

static int run(solve *s, peer which) {
    switch (which) {
    case PEER_DORMAND_PRINCE:
        return run_explicit(s, ARKODE_DORMAND_PRINCE_7_4_5);
    case PEER_FEHLBERG:
        return run_explicit(s, ARKODE_FEHLBERG_13_7_8);
    case PEER_ADAMS:
        return run_multistep(s, CV_ADAMS);
    case PEER_BDF:
        return run_multistep(s, CV_BDF);
    }
    return -1;
}

size_t solve_with_peer(const problem *p, peer which, double tolerance, double end, double *y) {
    solve s = {.problem = p, .rtol = tolerance, .atol = p->small * tolerance, .end = end};
    const sunindextype n = (sunindextype)p->states;
    if (SUNContext_Create(NULL, &s.context) != 0)
        return 0;
    memcpy(y, p->start, p->states * sizeof *y);
    s.y = N_VMake_Serial(n, y, s.context);
    s.matrix = SUNDenseMatrix(n, n, s.context);
    s.linear = s.y && s.matrix ? SUNLinSol_Dense(s.y, s.matrix, s.context) : NULL;
    const bool solved = s.linear && run(&s, which) >= 0;
    SUNLinSolFree(s.linear);
    SUNMatDestroy(s.matrix);
    N_VDestroy(s.y);
    SUNContext_Free(&s.context);
    return solved ? s.evaluations : 0;
}

bool solve_for_reference(const problem *p, bool stiff, double end, double *y) {
    return solve_with_peer(p, stiff ? PEER_BDF : PEER_FEHLBERG, 1e-14, end, y) > 0;
}
