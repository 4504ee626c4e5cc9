/* Stopping long work, when a monitor asks or at a deadline.
 *
 * A watch covers all that its thread does until the end of its scope, and the jobs of any parallel
 * loop in there. So code that may run long needs no argument in order to ask whether it must stop.
 * Watches nest, and one stops when any around it does. A stop is never taken back. */
#ifndef ODL_BASE_WATCH_H
#define ODL_BASE_WATCH_H

#include <odelock/base.h>

#include <pthread.h>

typedef struct odl_watch {
    struct odl_watch *outer;
    _Atomic double stop_time; /* by odl_seconds(): the deadline, or when the monitor asked */
    double grace;             /* seconds from a stop until work is cancelled; 0 unless it is set */
    bool is_soft;             /* its own deadline asks for winding up, and never cancels */

    pthread_t owner; /* only this thread calls the monitor, and uses the following */
    odl_monitor monitor;
    odl_progress progress; /* the latest, which is repeated while there is no news */
    double next_call;      /* infinite once the monitor has asked to stop */
} odl_watch;

/* `monitor` may be NULL. `seconds` is the time allowed, or INFINITY. */
#define ODL_SCOPED_WATCH(name, monitor, seconds)                                                   \
    __attribute__((cleanup(odl_watch_end))) odl_watch name;                                        \
    odl_watch_begin(&(name), monitor, seconds)

void odl_watch_begin(odl_watch *watch, const odl_monitor *monitor, double seconds);
void odl_watch_end(odl_watch *watch);

/* Whether a monitor has asked to stop or a deadline has passed: the time to wind up. Like the
 * following, it calls those of this thread's monitors that are due. */
bool odl_stop_requested(void);

/* Tells the nearest monitor, if it is this thread's, and returns whether to go on. */
bool odl_progress_report(odl_progress progress);

/* Whether the grace after a stop has run out too: the time to give up with ODL_CANCELLED. */
bool odl_must_stop(void);
odl_status odl_check_stop(odl_error *error);

/* For a loop whose turns take about equally long, but maybe less time than reading the clock. The
 * stride between looks at the clock doubles until they are a millisecond apart. Starts as {0}. */
typedef struct odl_pace {
    unsigned turns_left, stride;
    double last_look;
} odl_pace;

bool odl_pace_look(odl_pace *pace);

static inline bool odl_must_stop_paced(odl_pace *pace) {
    return pace->turns_left-- == 0 && odl_pace_look(pace);
}

/* For the parallel loop. The innermost watch may be NULL, and a swap returns the one before. */
odl_watch *odl_watch_innermost(void);
odl_watch *odl_watch_swap(odl_watch *watch);
bool odl_thread_has_monitor(void);

#endif
