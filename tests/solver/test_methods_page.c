/* Generates the table in docs/methods.md from the descriptors. When the page is out of date, the
 * failure prints what to paste into it. */
#include "solver/method.h"
#include "support/check.h"

#include <glib.h>
#include <string.h>

static const char *steps_of(const odl_method_info *method) {
    if (method->adapts_unasked)
        return "adaptive";
    return method->can_adapt ? "fixed or adaptive" : "fixed";
}

TEST(the_table_of_methods_is_current) {
    g_autoptr(GString) table =
        g_string_new("| method | kind | order | steps | evaluations | between steps | source |\n"
                     "| --- | --- | --- | --- | --- | --- | --- |\n");
    for (size_t i = 0; i < odl_method_count(); i++) {
        const odl_method_info method = odl_method_at(i);
        const bool interpolates = odl_method_find(method.name)->tableau->dense_degree > 0;
        g_string_append_printf(table, "| `%s` | %s | %d | %s | %d | %s | %s |\n", method.name,
                               method.kind, method.order, steps_of(&method), method.evaluations,
                               interpolates ? "interpolant" : "side step", method.citation);
    }
    g_string_append_c(table, '\n');

    g_autofree char *page = NULL;
    assert_true(g_file_get_contents(TESTS_DIR "/../docs/methods.md", &page, NULL, NULL));
    if (!strstr(page, table->str)) {
        g_print("%s", table->str);
        fail_msg("%s", "docs/methods.md does not hold the table above");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_of_methods_is_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
