#include "support/check.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void put(const char *path, const char *text) {
    assert_ok(odl_output_write(path, text, strlen(text), &error));
}

static void assert_holds(const char *path, const char *text) {
    g_autofree char *contents = NULL;
    assert_true(g_file_get_contents(path, &contents, NULL, NULL));
    assert_string_equal(contents, text);
}

static mode_t mode_of(const char *path) {
    struct stat file;
    assert_int_equal(lstat(path, &file), 0);
    return file.st_mode;
}

static size_t files_here(void) {
    g_autoptr(GDir) listing = g_dir_open(".", 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(listing))
        count++;
    return count;
}

TEST(a_replaced_file_keeps_its_permissions) {
    const mode_t modes[] = {0600, 0666};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        put("kept", "old");
        assert_int_equal(chmod("kept", modes[i]), 0);
        put("kept", "new");
        assert_holds("kept", "new");
        assert_int_equal(mode_of("kept") & 0777, modes[i]);
    }
}

TEST(links_stay_links_even_if_they_dangle) {
    assert_int_equal(symlink("target", "inner") | symlink("inner", "outer"), 0);
    put("outer", "first");
    put("outer", "second");
    assert_true(S_ISLNK(mode_of("outer")) && S_ISLNK(mode_of("inner")));
    assert_holds("target", "second");
}

TEST(a_pipe_is_written_in_place) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_ok(odl_output_check("pipe", NULL, 0, &error)); /* does not wait for a reader */
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    put("pipe", "abc");
    char received[8] = "";
    assert_int_equal(read(reader, received, sizeof received), 3);
    assert_string_equal(received, "abc");
    assert_true(S_ISFIFO(mode_of("pipe")));
    (void)close(reader);
}

/* Writes "new" to `path` while `descriptor`, which is then closed, is standard output. */
static odl_status write_with_stdout(int descriptor, const char *path, odl_error *error) {
    const int original = dup(STDOUT_FILENO);
    (void)dup2(descriptor, STDOUT_FILENO);
    const odl_status status = odl_output_write(path, "new", 3, error);
    (void)dup2(original, STDOUT_FILENO);
    (void)close(original);
    (void)close(descriptor);
    return status;
}

TEST(a_file_behind_standard_output_is_appended_to) {
    put("log", "old ");
    assert_ok(write_with_stdout(open("log", O_WRONLY | O_APPEND), "/dev/fd/1", &error));
    assert_holds("log", "old new");
}

TEST(a_closed_pipe_is_an_error) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    (void)close(ends[0]);
    (void)signal(SIGPIPE, SIG_IGN);
    assert_fails(write_with_stdout(ends[1], "-", &error), ODL_ERROR_IO, "standard output");
}

/* As on a full disk. */
static odl_status write_without_room(const char *path, odl_error *error) {
    struct rlimit limit;
    (void)getrlimit(RLIMIT_FSIZE, &limit);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, limit.rlim_max});
    const odl_status status = odl_output_write(path, "too long", 8, error);
    (void)setrlimit(RLIMIT_FSIZE, &limit);
    return status;
}

TEST(a_failed_write_leaves_the_old_file_and_no_other) {
    put("precious", "old");
    const size_t files = files_here();
    assert_fails(write_without_room("precious", &error), ODL_ERROR_IO, "cannot write precious");
    assert_holds("precious", "old");
    assert_int_equal(files_here(), files);
}

TEST(the_check_finds_bad_destinations_and_touches_nothing) {
    put("data", "rows");
    assert_int_equal(symlink("data", "alias") | link("data", "twin"), 0);
    const size_t files = files_here();
    const char *inputs[] = {NULL, "absent", "data"}, *same[] = {"data", "./data", "alias", "twin"};
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        assert_fails(odl_output_check(same[i], inputs, 3, &error), ODL_ERROR_ARGUMENT,
                     "input file data");
    assert_fails(odl_output_check("no/model", NULL, 0, &error), ODL_ERROR_IO, "No such file");
    assert_fails(odl_output_check("no/", NULL, 0, &error), ODL_ERROR_IO, "No such file");
    assert_fails(odl_output_check(".", NULL, 0, &error), ODL_ERROR_IO, "directory");
    assert_fails(odl_output_check("", NULL, 0, &error), ODL_ERROR_ARGUMENT, "empty");
    assert_ok(odl_output_check("fresh", inputs, 3, &error));
    assert_int_equal(files_here(), files);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replaced_file_keeps_its_permissions),
        cmocka_unit_test(links_stay_links_even_if_they_dangle),
        cmocka_unit_test(a_pipe_is_written_in_place),
        cmocka_unit_test(a_file_behind_standard_output_is_appended_to),
        cmocka_unit_test(a_closed_pipe_is_an_error),
        cmocka_unit_test(a_failed_write_leaves_the_old_file_and_no_other),
        cmocka_unit_test(the_check_finds_bad_destinations_and_touches_nothing),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
