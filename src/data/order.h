/* What the order of a series' times says about it. */
#ifndef ODL_DATA_ORDER_H
#define ODL_DATA_ORDER_H

#include <odelock/base.h>

/* Each takes times [count] in the file's order, and may find the newest first. */

/* -1 if most steps go back in time, else 1. */
double odl_order_direction(const double *times, size_t count);

/* The median size of the first few hundred steps that are not 0, or 0 if there are none. */
double odl_order_usual_step(const double *times, size_t count);

/* Adds or takes away `day` wherever clock times pass midnight, or a stopwatch's pass the hour. */
void odl_order_unwrap(double *times, size_t count, double day);

/* The row at which times start over, as when two runs share a file, or `count`. Rows that are
 * merely out of order do not start over. */
size_t odl_order_restart(const double *times, size_t count);

/* The row at which a column stops looking like time, or `count`. Time increases, or else falls in
 * even steps, which a decaying state does not. */
size_t odl_order_unlike_time(const double *times, size_t count);

#endif
