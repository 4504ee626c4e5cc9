#include "data/members.h"

#include "base/error.h"
#include "data/signatures.h"
#include "data/text.h"

#include <glib.h>
#include <string.h>

/* How likely a member is the table, by its name. */
typedef enum rank { NO_FILE, OTHER_FILE, TABLE_FILE } rank;

static rank rank_of(const char *member) {
    static const char *const endings[] = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data",
                                          ".asc", ".prn", ".log", ".mat", NULL};
    const char *slash = strrchr(member, '/'), *base = slash ? slash + 1 : member;
    if (!*base || *base == '.' || g_str_has_prefix(member, "__MACOSX/"))
        return NO_FILE;
    const char *ending = strrchr(base, '.');
    const bool is_note = g_ascii_strncasecmp(base, "readme", strlen("readme")) == 0 ||
                         g_ascii_strncasecmp(base, "licen", strlen("licen")) == 0;
    return ending && !is_note && odl_text_is_one_of(ending, endings) ? TABLE_FILE : OTHER_FILE;
}

static const char *name_at(zip_t *archive, zip_uint64_t index) {
    const char *name = zip_get_name(archive, index, 0);
    return name ? name : "";
}

/* Lists the members of the highest rank that any has. Returns their number, and the last one. */
static size_t list_likeliest(zip_t *archive, GString *list, zip_uint64_t *last, rank *best) {
    const zip_uint64_t members = (zip_uint64_t)zip_get_num_entries(archive, 0);
    *best = OTHER_FILE;
    for (zip_uint64_t m = 0; m < members; m++)
        *best = MAX(*best, rank_of(name_at(archive, m)));
    size_t count = 0;
    for (zip_uint64_t m = 0; m < members; m++) {
        if (rank_of(name_at(archive, m)) == *best) {
            odl_text_list_add(list, name_at(archive, m));
            *last = m;
            count++;
        }
    }
    return count;
}

static odl_status check_plain_archive(zip_t *archive, const char *name, odl_error *error) {
    for (zip_int64_t m = 0; m < zip_get_num_entries(archive, 0); m++) {
        const odl_format format = odl_format_of_member(name_at(archive, (zip_uint64_t)m));
        if (format.kind == ODL_FORMAT_FOREIGN)
            return odl_format_refuse(format, name, error);
    }
    return ODL_OK;
}

odl_status odl_member_choose(zip_t *archive, const char *name, const char *wanted,
                             zip_uint64_t *index, odl_error *error) {
    const zip_int64_t found = wanted ? zip_name_locate(archive, wanted, 0) : -1;
    if (found >= 0) {
        *index = (zip_uint64_t)found;
        return ODL_OK;
    }
    g_autoptr(GString) list = g_string_new(NULL);
    rank best = NO_FILE;
    const size_t count = list_likeliest(archive, list, index, &best);
    if (best != TABLE_FILE)
        ODL_TRY(check_plain_archive(archive, name, error));
    if (count == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "%s is an empty zip archive", name);
    if (wanted)
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot read %s: the archive holds %s", name,
                        list->str);
    if (count == 1)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA, "%s holds %zu files (%s); name one, as in %s/%s", name,
                    count, list->str, name, odl_text_excerpt(name_at(archive, *index)).text);
}
