/* The times of a batch's problem, as the driver takes them. */
#ifndef ODL_BATCH_TIMETABLE_H
#define ODL_BATCH_TIMETABLE_H

#include "solver/driver.h"

#include <odelock/batch.h>

/* The inputs of a timetable's signal, all in the caller's time. The last two lie just inside the
 * stops around each piece, so that a field that jumps at a stop can be kept to the step's side. */
enum { ODL_INPUT_TIME, ODL_INPUT_EARLIEST, ODL_INPUT_LATEST, ODL_TIME_INPUTS };

/* One of the caller's outputs is (1 - share) times a row of the solve, plus share times the next.
 */
typedef struct odl_blend {
    size_t row;
    double share;
} odl_blend;

typedef struct odl_timetable {
    odl_trajectory run; /* without its arrays of states; it has run.count rows */
    size_t outputs;
    odl_blend *blends;       /* [outputs] */
    odl_precision precision; /* of the field and its tensors */
} odl_timetable;

odl_status odl_timetable_create(const odl_batch_problem *problem, const odl_solver *solver,
                                odl_precision precision, odl_arena *arena, odl_timetable *timetable,
                                odl_error *error);

/* From rows [starts][run.count][states] to outputs [outputs][starts][states]. */
void odl_timetable_write(const odl_timetable *timetable, size_t starts, size_t states,
                         const double *rows, void *outputs);

/* Its transpose. NULL is zero. */
void odl_timetable_read_adjoints(const odl_timetable *timetable, size_t starts, size_t states,
                                 const void *by_outputs, double *by_rows);

/* Checks the rules, and gives a copy whose parts are in `arena`. */
odl_status odl_step_rules_copy(odl_step_rules rules, size_t states, odl_arena *arena,
                               odl_step_rules *copy, odl_error *error);

#endif
