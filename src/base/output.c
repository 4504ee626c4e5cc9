#define _GNU_SOURCE // NOLINT: the C library's name, for O_TMPFILE and memmem()
#include "base/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NO_DESCRIPTOR = -1, MAX_LINKS = 40, NEW_FILE_MODE = 0666, PERMISSIONS = 0777 };
enum { MARK_WITHIN_BYTES = 128 };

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

static odl_status refused(const char *path, int code, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_IO, "cannot write %s: %s",
                    is_standard_stream(path) ? "to standard output" : path, g_strerror(code));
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

/* The path through which a file without a name can be given one. */
static char *handle_of(int descriptor) {
    return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

/* Where the system allows, the stand-in gives up its name until it is whole, so that a process
 * that is killed in a long write leaves nothing behind. */
static int make_nameless(odl_output *output, int named, mode_t mode) {
    g_autofree char *folder = g_path_get_dirname(output->name);
    const int nameless = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (nameless < 0)
        return named;
    g_autofree char *handle = handle_of(nameless);
    output->nameless = access(handle, F_OK) == 0 && unlink(output->temporary) == 0;
    (void)close(output->nameless ? named : nameless);
    return output->nameless ? nameless : named;
}

/* Opens the file that will be renamed over the destination. */
static int open_stand_in(odl_output *output, const destination *to) {
    const mode_t mode = to->exists ? to->file.st_mode & PERMISSIONS : NEW_FILE_MODE;
    output->name = follow_links(output->path);
    output->temporary = g_strconcat(output->name, ".XXXXXX", NULL);
    const int named = g_mkstemp_full(output->temporary, O_WRONLY | O_CLOEXEC, (int)mode);
    if (named < 0)
        return named;
    const int descriptor = make_nameless(output, named, mode);
    if (to->exists)
        (void)fchmod(descriptor, mode); /* gives back what the umask took */
    return descriptor;
}

odl_status odl_output_open(odl_output *output, const char *path, odl_error *error) {
    destination to;
    ODL_TRY(inspect(path, &to, error));
    *output = (odl_output){.path = path};
    output->descriptor = is_replaced(&to)             ? open_stand_in(output, &to)
                         : to.stream != NO_DESCRIPTOR ? fcntl(to.stream, F_DUPFD_CLOEXEC, 0)
                                                      : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (output->descriptor >= 0)
        return ODL_OK;
    const int code = errno;
    g_free(output->name);
    g_free(output->temporary);
    return refused(path, code, error);
}

/* Takes note of a system call's result. */
static void attempt(odl_output *output, ssize_t result) {
    if (result < 0 && output->failure == 0)
        output->failure = errno;
}

static void write_all(odl_output *output, const char *bytes, size_t size) {
    for (size_t done = 0; done < size && output->failure == 0;) {
        const ssize_t written = write(output->descriptor, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            output->failure = errno;
    }
}

void odl_output_add(odl_output *output, const void *bytes, size_t size) {
    if (size > sizeof output->buffer - output->waiting) {
        write_all(output, output->buffer, output->waiting);
        output->waiting = 0;
    }
    if (size > sizeof output->buffer) {
        write_all(output, bytes, size);
    } else if (size > 0) {
        memcpy(output->buffer + output->waiting, bytes, size);
        output->waiting += size;
    }
}

/* Makes a rename survive a power cut. Not every file system can, and the file is whole anyway. */
static void sync_folder_of(const char *name) {
    g_autofree char *folder = g_path_get_dirname(name);
    const int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
}

odl_status odl_output_close(odl_output *output, odl_error *error) {
    g_autofree char *name = output->name, *temporary = output->temporary;
    write_all(output, output->buffer, output->waiting);
    if (temporary && output->failure == 0)
        attempt(output, fsync(output->descriptor));
    if (temporary && output->nameless && output->failure == 0) {
        g_autofree char *handle = handle_of(output->descriptor);
        attempt(output, linkat(AT_FDCWD, handle, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW));
    }
    attempt(output, close(output->descriptor));
    if (temporary && output->failure == 0)
        attempt(output, rename(temporary, name));
    if (temporary && output->failure == 0)
        sync_folder_of(name);
    else if (temporary)
        (void)unlink(temporary);
    return output->failure == 0 ? ODL_OK : refused(output->path, output->failure, error);
}

/* Makes and removes the stand-in. */
static odl_status rehearse_replacement(const char *path, odl_error *error) {
    odl_output output;
    ODL_TRY(odl_output_open(&output, path, error));
    output.failure = ECANCELED;
    (void)odl_output_close(&output, NULL);
    return ODL_OK;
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

bool odl_output_is_taken(const char *path) {
    destination to;
    return inspect(path, &to, NULL) == ODL_OK && to.exists && is_replaced(&to) &&
           to.file.st_size > 0;
}

odl_status odl_output_check_kind(const char *path, odl_file_kind kind, odl_error *error) {
    if (!odl_output_is_taken(path))
        return ODL_OK;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return refused(path, errno, error);
    char start[MARK_WITHIN_BYTES];
    const size_t size = fread(start, 1, sizeof start, file);
    (void)fclose(file);
    if (memmem(start, size, kind.mark, strlen(kind.mark)))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_IO,
                    "cannot write %s over %.300s, which holds something else; choose another "
                    "name, or remove that file",
                    kind.name, path);
}

odl_status odl_output_write(const char *path, const void *bytes, size_t size, odl_error *error) {
    odl_output output;
    ODL_TRY(odl_output_open(&output, path, error));
    odl_output_add(&output, bytes, size);
    return odl_output_close(&output, error);
}
