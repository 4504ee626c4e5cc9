/* An FMU is put together in a temporary folder, and only the finished archive goes to its path. */
#include "export/fmu.h"

#include "base/error.h"
#include "base/output.h"
#include "export/description.h"
#include "export/platform.h"
#include "export/source.h"

#include <glib.h>
#include <glib/gstdio.h>
#include <zip.h>

typedef struct workshop {
    char *folder;
    odl_platform platform;
} workshop;

static void clear_away(workshop *shop) {
    g_autoptr(GDir) listing = shop->folder ? g_dir_open(shop->folder, 0, NULL) : NULL;
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(shop->folder, name, NULL);
        (void)g_unlink(path);
    }
    if (shop->folder)
        (void)g_rmdir(shop->folder);
    g_free(shop->folder);
}

/* Also empties `text`. */
static odl_status put_file(const workshop *shop, const char *name, odl_buffer *text,
                           odl_error *error) {
    g_autofree char *path = g_build_filename(shop->folder, name, NULL);
    return odl_flush_text(text, path, error);
}

/* The GUID is a digest of the model's code and its unit of time, so that equal models give equal
 * FMUs. */
static odl_status put_sources(const workshop *shop, const odl_export_plan *plan, odl_error *error) {
    static const char *const model_files[] = {"model.h", "model.c"};
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    odl_source_names names = {.header = "model.h"};
    odl_buffer text = {0};
    for (size_t k = 0; k < G_N_ELEMENTS(model_files); k++) {
        odl_source_write(plan, model_files[k], names, &text);
        g_checksum_update(digest, (const guchar *)text.bytes, (gssize)text.size);
        ODL_TRY(put_file(shop, model_files[k], &text, error));
    }
    g_checksum_update(digest, (const guchar *)odl_literal(odl_seconds_per_unit(plan)).text, -1);
    const char *hex = g_checksum_get_string(digest);
    g_autofree char *guid =
        g_strdup_printf("{%.8s-%.4s-%.4s-%.4s-%.12s}", hex, hex + 8, hex + 12, hex + 16, hex + 20);
    names.guid = guid;
    odl_source_write(plan, "fmu.c", names, &text);
    ODL_TRY(put_file(shop, "fmu.c", &text, error));
    odl_markup_add(&text, "%s", odl_runtime_file("fmi2Functions.h"));
    ODL_TRY(put_file(shop, "fmi2Functions.h", &text, error));
    odl_description_write(plan, guid, &text);
    return put_file(shop, "modelDescription.xml", &text, error);
}

/* Runs a command whose first word is the compiler. `printed` gets what it prints, for g_free(). */
static odl_status run_compiler(const workshop *shop, const char **command, char **printed,
                               odl_error *error) {
    const char *compiler = command[0];
    g_autofree char *found = g_find_program_in_path(compiler);
    if (!found)
        return ODL_FAIL(error, ODL_ERROR_IO,
                        "an FMU's binary needs a C compiler, and there is no program \"%s\"; "
                        "install one, or name another",
                        compiler);
    g_autofree char *program = g_canonicalize_filename(found, NULL);
    g_autofree char *complaints = NULL;
    g_autoptr(GError) failure = NULL;
    int outcome = 0;
    command[0] = program;
    const bool ran = g_spawn_sync(shop->folder, (char **)command, NULL, G_SPAWN_DEFAULT, NULL, NULL,
                                  printed, &complaints, &outcome, &failure);
    command[0] = compiler;
    if (ran && g_spawn_check_wait_status(outcome, &failure))
        return ODL_OK;
    const char *reason = complaints && *g_strchug(complaints) ? complaints : failure->message;
    return ODL_FAIL(error, ODL_ERROR_IO, "%s could not build the FMU's binary: %.*s", compiler,
                    (int)strcspn(reason, "\n"), reason);
}

static odl_status find_platform(workshop *shop, const char *compiler, odl_error *error) {
    g_autofree char *target = NULL;
    ODL_TRY(run_compiler(shop, (const char *[]){compiler, "-dumpmachine", NULL}, &target, error));
    if (odl_platform_find(target, &shop->platform))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                    "%s builds for \"%.*s\", which is no platform of FMI; use --format c", compiler,
                    (int)strcspn(target, "\n"), target);
}

/* A DLL holds its own name, so the binary is built under the one that it will have. */
static odl_status compile(const workshop *shop, const char *compiler, const char *binary,
                          odl_error *error) {
    const char *const *flags = shop->platform.flags;
    const char *command[] = {compiler, "-std=c99", "-O2",     flags[0], flags[1], "-shared",
                             "-o",     binary,     "model.c", "fmu.c",  "-lm",    NULL};
    g_autofree char *printed = NULL;
    return run_compiler(shop, command, &printed, error);
}

static bool add_member(zip_t *archive, const workshop *shop, const char *file, const char *name) {
    enum { START_OF_1980 = 1 << 5 | 1 }; /* as a DOS date; the archive tells no time of its own */
    g_autofree char *path = g_build_filename(shop->folder, file, NULL);
    zip_source_t *source = zip_source_file(archive, path, 0, -1);
    const zip_int64_t index = source ? zip_file_add(archive, name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 &&
           zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_DEFLATE, 0) == 0 &&
           zip_file_set_dostime(archive, (zip_uint64_t)index, 0, START_OF_1980, 0) == 0;
}

static bool add_binary(zip_t *archive, const workshop *shop, const char *binary) {
    bool added = true;
    for (size_t k = 0; k < G_N_ELEMENTS(shop->platform.folders); k++) {
        const char *folder = shop->platform.folders[k];
        g_autofree char *name = g_strdup_printf("binaries/%s/%s", folder, binary);
        added = added && (!*folder || add_member(archive, shop, binary, name));
    }
    return added;
}

static odl_status pack(const workshop *shop, const char *binary, const char *path,
                       odl_error *error) {
    zip_t *archive = zip_open(path, ZIP_CREATE | ZIP_EXCL, NULL);
    if (!archive)
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot create %s", path);
    if (add_member(archive, shop, "modelDescription.xml", "modelDescription.xml") &&
        add_binary(archive, shop, binary) &&
        add_member(archive, shop, "model.h", "sources/model.h") &&
        add_member(archive, shop, "model.c", "sources/model.c") &&
        add_member(archive, shop, "fmu.c", "sources/fmu.c") && zip_close(archive) == 0)
        return ODL_OK;
    odl_error_set(error, ODL_ERROR_IO, "cannot pack the FMU: %s", zip_strerror(archive));
    zip_discard(archive);
    return ODL_ERROR_IO;
}

odl_status odl_fmu_save(const odl_export_plan *plan, const char *compiler, const char *path,
                        odl_error *error) {
    g_autoptr(GError) failure = NULL;
    __attribute__((cleanup(clear_away)))
    workshop shop = {.folder = g_dir_make_tmp("odelock-XXXXXX", &failure)};
    if (!shop.folder)
        return ODL_FAIL(error, ODL_ERROR_IO, "%s", failure->message);
    g_autofree char *packed = g_build_filename(shop.folder, "archive", NULL);
    ODL_TRY(find_platform(&shop, compiler, error));
    g_autofree char *binary = g_strconcat(plan->name, ".", shop.platform.ending, NULL);
    ODL_TRY(put_sources(&shop, plan, error));
    ODL_TRY(compile(&shop, compiler, binary, error));
    ODL_TRY(pack(&shop, binary, packed, error));
    g_autofree char *bytes = NULL;
    size_t size = 0;
    if (!g_file_get_contents(packed, &bytes, &size, &failure))
        return ODL_FAIL(error, ODL_ERROR_IO, "%s", failure->message);
    return odl_output_write(path, bytes, size, error);
}
