/* What all the parts of one search share. */
#ifndef ODL_DISCOVER_TASK_H
#define ODL_DISCOVER_TASK_H

#include "discover/sample.h"
#include "discover/shapes.h"
#include "fit/equations/calibration.h"

/* Equations and the rows to fit them to. Its parts point at each other, so it is never moved.
 * Starts as {0}. */
typedef struct odl_bound_equations {
    odl_equations *equations;
    odl_fit_context *fit;
    odl_problem problem;
    odl_calibration calibration; /* {0} until the caller makes one */
} odl_bound_equations;

#define ODL_SCOPED_BOUND(name)                                                                     \
    __attribute__((cleanup(odl_bound_release))) odl_bound_equations name = {0}

void odl_bound_release(odl_bound_equations *bound);

/* Starts as {0}. */
typedef struct odl_task {
    odl_arena arena;
    const odl_discover_options *options;
    odl_fit_options fit_options; /* those that every fit shares */
    const double *delays;        /* [inputs] */
    odl_skeleton skeleton;
    odl_shapes shapes;
    odl_search_rows rows;
    odl_bound_equations frame; /* the skeleton on the grid */
    size_t states, outputs;

    /* What the network tells. */
    double *sizes;        /* [states]: the nominal ones, of every trial */
    double *knees;        /* [outputs]: see odl_noise_knee(); in the data's units */
    double *cell_weights; /* [rows][outputs], from those; NULL if all are infinite */
} odl_task;

void odl_task_release(odl_task *task);

odl_status odl_task_create(const odl_data *data, const odl_discover_options *options,
                           odl_task *task, odl_error *error);

static inline const odl_training *odl_task_grid(const odl_task *task) {
    return &task->frame.problem.all;
}

odl_status odl_task_bind(const odl_task *task, const odl_equations *equations, const odl_data *data,
                         odl_bound_equations *bound, odl_error *error);

/* Binds equations that have no networks, and makes a calibration of their guesses. */
odl_status odl_task_calibrate(const odl_task *task, const char *text, const odl_data *data,
                              odl_bound_equations *bound, odl_error *error);

/* The task's sizes, with the arguments and results of any networks unscaled. NULL if the arena
 * fails. */
double *odl_task_nominal(const odl_task *task, const odl_equations *equations, odl_arena *arena);

/* Of each formula. */
size_t odl_task_most_terms(const odl_task *task);

#endif
