#include "base/parallel.h"
#include "base/watch.h"
#include "support/check.h"

#include <math.h>
#include <stdatomic.h>

typedef struct listener {
    size_t calls, stop_at; /* it asks to stop from that call on; 0: never */
    odl_progress latest;
    pthread_t thread;
} listener;

static bool take_note(const odl_progress *progress, void *user) {
    listener *l = user;
    l->latest = *progress;
    l->thread = pthread_self();
    return ++l->calls < l->stop_at || l->stop_at == 0;
}

TEST(nothing_stops_unwatched_work) {
    {
        ODL_SCOPED_WATCH(expired, NULL, 0);
        assert_true(odl_must_stop());
        assert_int_equal(odl_check_stop(NULL), ODL_CANCELLED);
    }
    assert_false(odl_stop_requested());
    assert_int_equal(odl_check_stop(NULL), ODL_OK);
}

TEST(a_grace_puts_off_the_end_but_not_the_request) {
    ODL_SCOPED_WATCH(expired, NULL, 0);
    ODL_SCOPED_WATCH(lenient, NULL, INFINITY);
    assert_true(odl_must_stop());
    lenient.grace = 1000;
    assert_true(odl_stop_requested());
    assert_false(odl_must_stop());
    ODL_SCOPED_WATCH(strict, NULL, 0);
    assert_true(odl_must_stop());
}

TEST(the_nearest_monitor_hears_the_news_and_then_repeats) {
    listener heard = {.stop_at = 2};
    ODL_SCOPED_WATCH(outer, (&(odl_monitor){take_note, &heard}), INFINITY);
    ODL_SCOPED_WATCH(inner, NULL, INFINITY);
    assert_true(odl_progress_report((odl_progress){"counting", 7, 9, 0.5}) || heard.calls == 2);
    for (odl_pace pace = {0}; !odl_must_stop_paced(&pace);)
        ;
    assert_int_equal(heard.calls, 2);
    assert_string_equal(heard.latest.stage, "counting");
    assert_int_equal(heard.latest.done, 7);
}

/* The calling thread's job ends once the other has begun, and that one runs until it is stopped. */
static void outlast_the_caller(void *context, size_t index, size_t worker) {
    (void)index;
    atomic_bool *has_begun = context;
    if (worker > 0)
        *has_begun = true;
    while (!(worker == 0 && *has_begun) && !odl_must_stop())
        ;
}

TEST(a_waiting_caller_still_stops_its_workers) {
    listener heard = {.stop_at = 4};
    atomic_bool has_begun = false;
    ODL_SCOPED_WATCH(watch, (&(odl_monitor){take_note, &heard}), 60);
    odl_parallel_for(2, 2, outlast_the_caller, &has_begun);
    assert_int_equal(heard.calls, 4);
    assert_true(pthread_equal(heard.thread, pthread_self()));
}

TEST(a_thread_monitor_stops_work_until_it_is_set_anew) {
    listener heard = {.stop_at = 1};
    odl_set_thread_monitor(&(odl_monitor){take_note, &heard});
    assert_false(odl_progress_report((odl_progress){.stage = "counting"}));
    heard.stop_at = 0;
    assert_true(odl_must_stop());
    odl_set_thread_monitor(&(odl_monitor){take_note, &heard});
    assert_false(odl_must_stop());
    odl_set_thread_monitor(NULL);
    assert_false(odl_thread_has_monitor());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_stops_unwatched_work),
        cmocka_unit_test(a_grace_puts_off_the_end_but_not_the_request),
        cmocka_unit_test(the_nearest_monitor_hears_the_news_and_then_repeats),
        cmocka_unit_test(a_waiting_caller_still_stops_its_workers),
        cmocka_unit_test(a_thread_monitor_stops_work_until_it_is_set_anew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
