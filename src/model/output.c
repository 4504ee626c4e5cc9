#include "model/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NO_DESCRIPTOR = -1, MAX_LINKS = 40, NEW_FILE_MODE = 0666, PERMISSIONS = 0777 };

typedef struct destination {
    bool exists;
    struct stat file; /* if it exists */
    int stream;       /* the standard stream that is open on it, or NO_DESCRIPTOR */
} destination;

static bool is_standard_stream(const char *path) {
    return strcmp(path, "-") == 0;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static odl_status cannot_write(const char *path, const char *reason, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_IO, "cannot write %s: %s",
                    is_standard_stream(path) ? "to standard output" : path, reason);
}

static odl_status refused(const char *path, int code, odl_error *error) {
    return cannot_write(path, g_strerror(code), error);
}

static odl_status inspect(const char *path, destination *to, odl_error *error) {
    if (path[0] == '\0')
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the output's file name is empty");
    if (is_standard_stream(path)) {
        *to = (destination){.exists = true, .stream = STDOUT_FILENO};
        return fstat(STDOUT_FILENO, &to->file) == 0 ? ODL_OK : refused(path, errno, error);
    }
    *to = (destination){.stream = NO_DESCRIPTOR};
    to->exists = stat(path, &to->file) == 0;
    if (!to->exists)
        return errno == ENOENT ? ODL_OK : refused(path, errno, error);
    if (S_ISDIR(to->file.st_mode))
        return refused(path, EISDIR, error);
    /* /dev/stdout may lead to a regular file, which the shell has open and may be appending to. */
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct stat open_file;
        if (fstat(stream, &open_file) == 0 && same_file(&open_file, &to->file)) {
            to->stream = stream;
            return ODL_OK;
        }
    }
    /* A rename would ignore the file's own write protection. */
    return access(path, W_OK) == 0 ? ODL_OK : refused(path, errno, error);
}

static bool is_replaced(const destination *to) {
    return to->stream == NO_DESCRIPTOR && (!to->exists || S_ISREG(to->file.st_mode));
}

/* The name at the end of a chain of links. Unlike realpath(), this needs no file to be there. */
static char *follow_links(const char *path) {
    char *name = g_strdup(path);
    for (int links = 0; links < MAX_LINKS; links++) {
        g_autofree char *target = g_file_read_link(name, NULL);
        if (!target)
            break;
        g_autofree char *folder = g_path_get_dirname(name);
        g_free(name);
        name =
            g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return name;
}

/* Makes and removes a temporary file like the one that replace() will rename. */
static odl_status rehearse_replacement(const char *path, odl_error *error) {
    g_autofree char *name = follow_links(path);
    g_autofree char *temporary = g_strconcat(name, ".XXXXXX", NULL);
    const int descriptor = g_mkstemp(temporary);
    if (descriptor < 0)
        return refused(path, errno, error);
    (void)close(descriptor);
    (void)unlink(temporary);
    return ODL_OK;
}

static odl_status replace(const char *path, const destination *to, const void *bytes, size_t size,
                          odl_error *error) {
    g_autofree char *name = follow_links(path);
    g_autoptr(GError) failure = NULL;
    const mode_t mode = to->exists ? to->file.st_mode & PERMISSIONS : NEW_FILE_MODE;
    if (!g_file_set_contents_full(name, bytes, (gssize)size,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  (int)mode, &failure))
        return cannot_write(path, failure->message, error);
    if (to->exists)
        (void)chmod(name, mode); /* gives back what the umask took */
    return ODL_OK;
}

/* Returns 0, or the reason as an errno. */
static int write_all(int descriptor, const char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int write_in_place(const char *path, const void *bytes, size_t size) {
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    const int code = write_all(descriptor, bytes, size);
    return close(descriptor) != 0 && code == 0 ? errno : code;
}

static bool is_input(const destination *to, const char *input) {
    struct stat file;
    const int found = is_standard_stream(input) ? fstat(STDIN_FILENO, &file) : stat(input, &file);
    return found == 0 && S_ISREG(file.st_mode) && same_file(&file, &to->file);
}

odl_status odl_output_check(const char *path, const char *const *inputs, size_t input_count,
                            odl_error *error) {
    destination to;
    ODL_TRY(inspect(path, &to, error));
    for (size_t i = 0; to.exists && i < input_count; i++)
        if (inputs[i] && is_input(&to, inputs[i]))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "the output would overwrite the input file %s; give it another name",
                            is_standard_stream(inputs[i]) ? "behind standard input" : inputs[i]);
    return is_replaced(&to) ? rehearse_replacement(path, error) : ODL_OK;
}

odl_status odl_output_write(const char *path, const void *bytes, size_t size, odl_error *error) {
    destination to;
    ODL_TRY(inspect(path, &to, error));
    if (is_replaced(&to))
        return replace(path, &to, bytes, size, error);
    const int code = to.stream == NO_DESCRIPTOR ? write_in_place(path, bytes, size)
                                                : write_all(to.stream, bytes, size);
    return code == 0 ? ODL_OK : refused(path, code, error);
}
