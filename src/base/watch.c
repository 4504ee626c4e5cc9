#include "base/watch.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/parallel.h"

/* Seconds between the calls of a monitor that has no news: too short for a person to notice, and
 * long beside the wait for Python's interpreter lock. */
static const double CALL_INTERVAL = 0.05;

/* Seconds between a paced loop's looks at the clock, and the most turns between them. */
static const double LOOK_INTERVAL = 1e-3;
enum { LONGEST_STRIDE = 256 };

static _Thread_local odl_watch *innermost;

odl_watch *odl_watch_innermost(void) {
    return innermost;
}

odl_watch *odl_watch_swap(odl_watch *watch) {
    odl_watch *before = innermost;
    innermost = watch;
    return before;
}

void odl_watch_begin(odl_watch *watch, const odl_monitor *monitor, double seconds) {
    const double now = odl_seconds();
    *watch = (odl_watch){.outer = innermost,
                         .stop_time = now + seconds,
                         .owner = pthread_self(),
                         .monitor = monitor ? *monitor : (odl_monitor){0},
                         .progress = {.stage = "working", .loss = NAN},
                         .next_call = now + CALL_INTERVAL};
    innermost = watch;
}

void odl_watch_end(odl_watch *watch) {
    innermost = watch->outer;
}

void odl_set_thread_monitor(const odl_monitor *monitor) {
    static _Thread_local odl_watch outermost;
    innermost = NULL;
    if (monitor)
        odl_watch_begin(&outermost, monitor, INFINITY);
}

static bool has_own_monitor(const odl_watch *watch) {
    return watch->monitor.report && pthread_equal(watch->owner, pthread_self());
}

bool odl_thread_has_monitor(void) {
    const odl_watch *watch = innermost;
    while (watch && !has_own_monitor(watch))
        watch = watch->outer;
    return watch != NULL;
}

/* The monitor runs unwatched, so that it may use the library without being called again. */
static void call_monitor(odl_watch *watch) {
    odl_watch *around = odl_watch_swap(NULL);
    const bool go_on = watch->monitor.report(&watch->progress, watch->monitor.user);
    innermost = around;
    const double now = odl_seconds();
    watch->next_call = go_on ? now + CALL_INTERVAL : INFINITY;
    if (!go_on)
        watch->stop_time = fmin(watch->stop_time, now);
}

/* When work under `watch` has to end: end(w) = min(stop_time(w), end(outer(w))) + grace(w). */
static double end_time(const odl_watch *watch, bool with_grace) {
    double end = INFINITY, grace = 0;
    for (; watch; watch = watch->outer) {
        grace += with_grace ? watch->grace : 0;
        if (!(with_grace && watch->is_soft))
            end = fmin(end, watch->stop_time + grace);
    }
    return end;
}

static bool has_ended(bool with_grace) {
    if (!innermost)
        return false;
    double now = odl_seconds();
    for (odl_watch *watch = innermost; watch; watch = watch->outer) {
        if (has_own_monitor(watch) && now >= watch->next_call) {
            call_monitor(watch);
            now = odl_seconds();
        }
    }
    return now >= end_time(innermost, with_grace);
}

bool odl_stop_requested(void) {
    return has_ended(false);
}

bool odl_progress_report(odl_progress progress) {
    odl_watch *watch = innermost;
    while (watch && !watch->monitor.report)
        watch = watch->outer;
    if (watch && has_own_monitor(watch) && isfinite(watch->next_call)) {
        watch->progress = progress;
        call_monitor(watch);
    }
    return !odl_stop_requested();
}

bool odl_must_stop(void) {
    return has_ended(true);
}

odl_status odl_check_stop(odl_error *error) {
    return odl_must_stop() ? ODL_FAIL(error, ODL_CANCELLED, "the work was stopped") : ODL_OK;
}

bool odl_pace_look(odl_pace *pace) {
    const double now = odl_seconds();
    const bool stop = odl_must_stop(), is_soon = now - pace->last_look < LOOK_INTERVAL;
    pace->stride = is_soon && !stop ? (unsigned)odl_min(2 * pace->stride + 1, LONGEST_STRIDE) : 0;
    pace->turns_left = pace->stride;
    pace->last_look = now;
    return stop;
}
