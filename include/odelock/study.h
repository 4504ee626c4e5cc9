/* Train-by-predict studies. docs/study.md describes them and their files.
 *
 * A job is one model, trained with one solver and seed, together with its runs: one for each test
 * and each of the study's solvers. The lock is off for those runs. */
#ifndef ODELOCK_STUDY_H
#define ODELOCK_STUDY_H

#include <odelock/fit.h>

/* Larger studies are refused with ODL_ERROR_LIMIT. */
enum { ODL_MAX_STUDY_SOLVERS = 100, ODL_MAX_STUDY_RUNS = 1000000 };

typedef struct odl_study_test {
    const char *name;
    const odl_data *data; /* with the training data's states and inputs, in its order */
    double step;          /* replaces every fixed step in this test; 0 keeps them */
    double horizon;       /* restarts from the data this often; 0: never */
} odl_study_test;

/* Each fixed-step method is taken at every step, and each adaptive one at every tolerance. */
typedef struct odl_study_options {
    const char *title;          /* of the report */
    const char *const *methods; /* "explicit_adams@11" gives an Adams order too */
    size_t method_count;
    const double *steps; /* without any: the training data's median sample interval */
    size_t step_count;
    const double *tolerances; /* values of rtol; without any, its default */
    size_t tolerance_count;
    const odl_study_test *tests; /* without any: "reconstruction", on the training data */
    size_t test_count;
    size_t seeds; /* counted up from fit.seed */
    /* Solvers share each seed's initial weights and batches, unless this gives each its own: the
     * fit of solver k then takes seed * solver_count + k. */
    bool unpaired;
    /* Trains with each solver twice, by the exact gradient and by the continuous adjoint. Both take
     * the adjoint's optimizer and the same seeds, so that nothing else differs. */
    bool compare_gradients;

    /* Its threads and monitor are not used. Of its solver, `adams_order`, `atol` and `max_steps` go
     * to the methods that have them; without `atol`, that is a hundredth of each tolerance. */
    odl_fit_options fit;
} odl_study_options;

/* Two seeds of euler, midpoint, rk4 and dopri5, with odl_fit_defaults(). */
ODL_API odl_study_options odl_study_defaults(void);

typedef struct odl_study odl_study;

/* Checks and plans a study. The data sets and `fit.init` must outlive it; the rest is copied. */
ODL_API odl_status odl_study_create(const odl_data *data, const odl_study_options *options,
                                    odl_study **study, odl_error *error);

/* The experiment of Coelho, Costa and Ferrás, which docs/paper.md describes. */
ODL_API odl_status odl_study_create_paper(uint64_t first_seed, size_t seeds, odl_study **study,
                                          odl_error *error);

ODL_API void odl_study_free(odl_study *study);

/* Trains and tests one job on the calling thread, and saves nothing. The caller frees the text
 * *record with odl_bytes_free(). A fit or run that fails is part of the record, and no error. */
ODL_API odl_status odl_study_work(const odl_study *study, size_t job, const odl_monitor *monitor,
                                  char **record, odl_error *error);

/* Other processes that hold the same study. `work` has member `index` of them call
 * odl_study_work(), and waits for the result, polling `monitor`. It gives *record from g_malloc().
 * Calls for different members come at once, from different threads. */
typedef struct odl_study_crew {
    size_t size;
    odl_status (*work)(size_t index, size_t job, const odl_monitor *monitor, char **record,
                       void *user, odl_error *error);
    void *user;
} odl_study_crew;

typedef struct odl_study_run_options {
    int threads; /* jobs at a time in this process; 0: one for each core. It changes no result. */
    odl_study_crew crew;
    odl_monitor monitor; /* when it asks to stop, unfinished jobs are dropped */
} odl_study_run_options;

ODL_API odl_study_run_options odl_study_run_defaults(void);

/* Creates `folder`, works on the jobs that it does not hold yet, saving each as it finishes, and
 * then writes results.csv and report.html there. */
ODL_API odl_status odl_study_run(odl_study *study, const char *folder,
                                 const odl_study_run_options *options, odl_error *error);

/* The arrays and strings here and below live as long as the study. */
typedef struct odl_study_info {
    const char *title;
    const odl_solver *solvers; /* [solver_count], resolved */
    const char *const *labels; /* [solver_count], such as "rk4" or "rk4 h=0.1" */
    size_t solver_count;
    /* The ways to train: one for each solver, and then, to compare gradients, its adjoint's. */
    const char *const *row_labels; /* [row_count], such as "rk4" or "rk4 adjoint" */
    size_t row_count;
    const odl_study_test *tests;
    size_t test_count;
    size_t seeds;
    size_t cells;    /* jobs: row_count * seeds, with the seeds of one row together */
    size_t finished; /* jobs */
    size_t reused;   /* those of them that the folder already held */
} odl_study_info;

ODL_API odl_study_info odl_study_describe(const odl_study *study);

/* What follows is for a study whose jobs are all finished. */

typedef struct odl_study_fit {
    size_t row, solver;
    odl_gradient gradient;
    uint64_t seed;
    const char *failure; /* NULL if there is a model, to which the rest applies */
    bool has_skill;
    odl_verdict verdict; /* see odl_model_info for these three */
    double gap, tolerance;
} odl_study_fit;

ODL_API odl_study_fit odl_study_fit_at(const odl_study *study, size_t job);

/* Over the seeds. A run's error is each state's mean absolute error, averaged over the states. */
typedef struct odl_study_entry {
    double mean, median; /* of the runs that did not fail, unstable ones included; else NaN */
    double std;          /* the sample's; NaN unless there are two such runs */
    size_t unstable;     /* runs with an RMS error past three times a state's range in the data */
    size_t failed;       /* runs that failed, or had no model */
    char text[64];       /* "0.35 ± 0.02", marked as odl_study_legend() says */
} odl_study_entry;

ODL_API odl_study_entry odl_study_entry_at(const odl_study *study, size_t test, size_t row,
                                           size_t predicted_with);

/* What the marks in an entry's text mean. */
ODL_API const char *odl_study_legend(void);

/* What the study found, in a few plain sentences, ended by NULL. */
ODL_API const char *const *odl_study_findings(const odl_study *study);

/* Writes a finished study's report.html to another place, as odl_output_write() does. */
ODL_API odl_status odl_study_write_report(const odl_study *study, const char *path,
                                          odl_error *error);

#endif
