/* Saving a model without losing what is in its place. */
#include "base/error.h"
#include "base/output.h"
#include "formats/file.h"

/* The header's first key, so a damaged model or a newer one counts as a model too. */
static const odl_file_kind model_file = {"a model", "\"" ODL_FORMAT_KEY "\":"};

odl_status odl_model_check_output(const char *path, odl_error *error) {
    ODL_TRY(odl_output_check(path, NULL, 0, error));
    return odl_output_check_kind(path, model_file, error);
}

odl_status odl_model_save(const odl_model *model, const char *path, odl_error *error) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ODL_TRY(odl_output_check_kind(path, model_file, error));
    ODL_TRY(odl_blame_file(path, odl_model_to_bytes(model, &bytes, &size, error), error));
    return odl_output_write(path, bytes, size, error);
}

static char *numbered_name(const char *path, unsigned number) {
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    const char *dot = strrchr(base, '.'), *ending = dot && dot > base ? dot : strchr(base, '\0');
    const int stem = (int)(ending - path);
    return number == 1 ? g_strdup_printf("%.*s.unfinished%s", stem, path, ending)
                       : g_strdup_printf("%.*s.unfinished-%u%s", stem, path, number, ending);
}

char *odl_unfinished_model_path(const char *path) {
    if (!odl_output_is_taken(path))
        return g_strdup(path);
    for (unsigned number = 1;; number++) {
        g_autofree char *name = numbered_name(path, number);
        if (!g_file_test(name, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&name);
    }
}
