#include "progress.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    REDRAW_MS = 100,
    REPEAT_MS = 1000,
    WIND_UP_MS = 1500, /* for a report after a stop, which leaves time to end within two seconds */
};

static const char erase_rest[] = "\033[K";

static atomic_llong interrupted_at;     /* in ms; 0 until then */
static double time_limit_at = INFINITY; /* likewise */
static bool shows_line;
static long long started_at, drawn_at;

/* Safe in a signal handler. */
static long long now_ms(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return 1 + now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Signals in quick succession count as one: timeout(1) sends each of its own twice. */
static void on_signal(int number) {
    long long first = 0;
    const long long now = now_ms();
    if (!atomic_compare_exchange_strong(&interrupted_at, &first, now) && now - first > REPEAT_MS) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

bool was_interrupted(void) {
    return interrupted_at != 0;
}

/* Since the signal or the time limit; negative before either. */
static double overdue_ms(void) {
    return (double)now_ms() -
           fmin(time_limit_at, was_interrupted() ? (double)interrupted_at : INFINITY);
}

static bool is_in_time(G_GNUC_UNUSED const odl_progress *progress, G_GNUC_UNUSED void *user) {
    return overdue_ms() < 0;
}

static bool may_wind_up(G_GNUC_UNUSED const odl_progress *progress, G_GNUC_UNUSED void *user) {
    return overdue_ms() < WIND_UP_MS;
}

void limit_time(double seconds) {
    time_limit_at = (double)now_ms() + 1000 * seconds;
    odl_set_thread_monitor(&(odl_monitor){.report = is_in_time});
}

static void draw(const odl_progress *progress) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_append_printf(line, "%s: %zu", progress->stage, progress->done);
    if (progress->total > 0)
        g_string_append_printf(line, " of %zu", progress->total);
    if (!isnan(progress->loss))
        g_string_append_printf(line, ", loss %.3g", progress->loss);
    fprintf(stderr, "\r%s, %lld s%s", line->str, (drawn_at - started_at) / 1000, erase_rest);
}

static bool report(const odl_progress *progress, void *user) {
    if (shows_line && now_ms() - drawn_at >= REDRAW_MS) {
        drawn_at = now_ms();
        draw(progress);
    }
    return is_in_time(progress, user);
}

odl_monitor start_progress(const invocation *call) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    (void)sigemptyset(&action.sa_mask);
    (void)sigaction(SIGINT, &action, NULL);
    (void)sigaction(SIGTERM, &action, NULL);
    shows_line = !call->quiet && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    started_at = now_ms();
    (void)fflush(stdout); /* what has been printed so far should not wait for the work */
    odl_set_thread_monitor(&(odl_monitor){.report = may_wind_up});
    return (odl_monitor){.report = report};
}

void end_progress(void) {
    if (drawn_at != 0)
        fprintf(stderr, "\r%s", erase_rest);
    drawn_at = 0;
}
