/* The inside of a study. */
#ifndef ODL_STUDY_GRID_H
#define ODL_STUDY_GRID_H

#include "base/arena.h"

#include <jansson.h>
#include <odelock/study.h>

enum { ODL_PAPER_DATA_SETS = 3 };

struct odl_study {
    odl_arena arena;
    odl_study_info info;
    const odl_data *data;
    odl_data *generated[ODL_PAPER_DATA_SETS]; /* data that the study owns */
    odl_fit_options fit;
    bool unpaired;
    const char *const *methods; /* [solver_count], each with its Adams order unless that is 4 */
    const double *ranges;       /* [state_count]: highest less lowest, in training and all tests */
    const char *const *keys;    /* [jobs]: see key.h */
    json_t **records;           /* [jobs]: see record.h; NULL until a job is finished */
    char **findings;
};

/* Fills the solvers, their labels and `methods`. */
odl_status odl_study_plan_solvers(odl_study *study, const odl_study_options *options,
                                  odl_error *error);

/* Those of odl_study_findings(), to be freed with g_strfreev(). */
char **odl_study_find(const odl_study *study);

odl_status odl_study_write_results(const odl_study *study, const char *path, odl_error *error);

static inline size_t odl_study_row_of(const odl_study *study, size_t job) {
    return job / study->info.seeds;
}

static inline size_t odl_study_solver_of_row(const odl_study *study, size_t row) {
    return row < study->info.solver_count ? row : row - study->info.solver_count;
}

static inline size_t odl_study_solver_of(const odl_study *study, size_t job) {
    return odl_study_solver_of_row(study, odl_study_row_of(study, job));
}

static inline odl_gradient odl_study_gradient_of(const odl_study *study, size_t job) {
    return odl_study_row_of(study, job) < study->info.solver_count ? study->fit.gradient
                                                                   : ODL_GRADIENT_ADJOINT;
}

static inline uint64_t odl_study_seed_of(const odl_study *study, size_t job) {
    return study->fit.seed + job % study->info.seeds;
}

/* The seed that odl_fit() gets. */
static inline uint64_t odl_study_fit_seed_of(const odl_study *study, size_t job) {
    const uint64_t seed = odl_study_seed_of(study, job);
    return study->unpaired ? seed * study->info.solver_count + odl_study_solver_of(study, job)
                           : seed;
}

/* The solver with which a test runs in the place of solvers[index]. */
static inline odl_solver odl_study_predictor(const odl_study *study, size_t test, size_t index) {
    odl_solver solver = study->info.solvers[index];
    if (solver.step > 0 && study->info.tests[test].step > 0)
        solver.step = study->info.tests[test].step;
    return solver;
}

#endif
