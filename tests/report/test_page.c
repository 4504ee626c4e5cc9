/* Pages are well formed, whatever goes into them. */
#include "base/numbers.h"
#include "report/page.h"
#include "support/check.h"
#include "support/scratch.h"

#include <float.h>
#include <glib.h>
#include <locale.h>
#include <stdio.h>

/* Ends the page, and checks it with GLib's XML parser. The caller frees the text. */
static char *finish(odl_page *page) {
    char *html = NULL;
    assert_ok(odl_page_take(page, &html, &error));
    const GMarkupParser parser = {0};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, NULL, NULL);
    assert_true(g_markup_parse_context_parse(context, html, -1, NULL));
    assert_true(g_markup_parse_context_end_parse(context, NULL));
    assert_true(g_utf8_validate(html, -1, NULL));
    assert_false(g_regex_match_simple("\\b(nan|inf)\\b", html, 0, 0));
    return html;
}

/* Every kind of content, with `name` for all words and values [4] for all numbers. */
static char *page_of_everything(const char *name, const double *values) {
    ODL_SCOPED_PAGE(page);
    const char *const names[] = {name, name, NULL};
    odl_page_begin(&page, name, name);
    odl_page_verdict(&page, ODL_BAD, name, "%s %g", name, 0.25);
    odl_page_section(&page, "%s", name);
    odl_page_paragraph(&page, "%s", name);
    odl_page_fact(&page, name, "%s", name);
    odl_page_table(&page, names);
    odl_page_cell(&page, "%s", name);
    odl_page_number_cell(&page, values[0]);
    odl_page_caption(&page, "%s", name);
    for (odl_mark mark = ODL_LINE; mark <= ODL_Y_RULES; mark++) {
        const odl_plot_layer layer = {mark,       ODL_BLUE,   name,   2,    values,
                                      values + 2, values + 1, values, false};
        odl_plot plot = {.title = name,
                         .x = {.name = name},
                         .y = {.name = name},
                         .layers = &layer,
                         .layer_count = 1};
        odl_page_plot(&page, &plot, name);
        plot.x.log = true;
        plot.y = (odl_axis){.categories = names, .category_count = 2};
        odl_page_plot(&page, &plot, NULL);
    }
    const odl_heat_cell cells[] = {{values[0], values[1], NULL, true},
                                   {values[1], 0, NULL, false},
                                   {values[2], 0, name, false},
                                   {values[3], values[0], NULL, false}};
    odl_page_heat_map(&page, &(odl_heat_map){name, name, name, 2, 2, names, names, cells, 0, 0},
                      name);
    return finish(&page);
}

static const double ordinary[] = {0.5, 1.25, 2e-5, 3};

TEST(names_stay_text) {
    g_autofree char *html = page_of_everything("<i>\"&'%n\x1b\xff", ordinary);
    assert_null(strstr(html, "<i>"));
    assert_null(strchr(html, '\x1b'));
    assert_non_null(strstr(html, "&lt;i&gt;&quot;&amp;&apos;%n"));
}

TEST(a_page_needs_nothing_else) {
    g_autofree char *html = page_of_everything("x", ordinary);
    assert_false(g_regex_match_simple("<script|<link|src=|href=|url\\(|@import|http", html, 0, 0));
}

TEST(no_value_spoils_a_figure) {
    const double values[] = {0, 1, -1, NAN, INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, DBL_TRUE_MIN};
    for (size_t a = 0; a < ODL_COUNT(values); a++) {
        for (size_t b = 0; b < ODL_COUNT(values); b++) {
            g_autofree char *html =
                page_of_everything("x", (double[]){values[a], values[b], values[b], values[a]});
            assert_below((double)strlen(html), 100000);
        }
    }
}

/* Few systems have the locale installed, so it is compiled into the scratch folder. */
static void use_german_numbers(void) {
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *parent = g_path_get_dirname(folder), *name = g_path_get_basename(folder);
    int status = 1;
    assert_true(g_spawn_command_line_sync("localedef -i de_DE -f ISO-8859-1 ./", NULL, NULL,
                                          &status, NULL));
    assert_int_equal(status, 0);
    assert_int_equal(remove("LC_MESSAGES/SYS_LC_MESSAGES"), 0); /* keeps the folder flat */
    g_setenv("LOCPATH", parent, true);
    assert_non_null(setlocale(LC_NUMERIC, name));
}

TEST(the_locale_changes_no_byte) {
    g_autofree char *plain = page_of_everything("x", ordinary);
    use_german_numbers();
    g_autofree char *german = page_of_everything("x", ordinary);
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_ALL, "C"));
    assert_string_equal(german, plain);
}

TEST(a_run_that_blows_up_does_not_flatten_the_data) {
    const double data[] = {1, 3}, wild[] = {0, 1e30};
    const odl_plot_layer layers[] = {{.count = 2, .x = data, .y = data},
                                     {.count = 2, .x = data, .y = wild, .cropped = true}};
    odl_plot plot = {.layers = layers, .layer_count = 2};
    assert_near(odl_plot_scale(&plot, &plot.y).low, 0, 0.5);
    assert_near(odl_plot_scale(&plot, &plot.y).high, 5, 0.5);
    plot = (odl_plot){.layers = layers + 1, .layer_count = 1};
    assert_near(odl_plot_scale(&plot, &plot.y).high, 1e30, 1e29);
}

TEST(heat_map_colours_follow_the_logarithm) {
    ODL_SCOPED_PAGE(page);
    const char *const names[] = {"a", "b", "c"};
    const odl_heat_cell cells[] = {{.value = 1e-6}, {.value = 1e-3}, {.value = 1}};
    odl_page_begin(&page, "", NULL);
    odl_page_heat_map(&page, &(odl_heat_map){"", "", "", 1, 3, names, names, cells, 0, 0}, NULL);
    g_autofree char *html = finish(&page);
    assert_true(
        g_regex_match_simple("#fde725.*>1×10⁻⁶<(?s).*#21918c.*>0.001<.*#440154.*>1<", html, 0, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(a_page_needs_nothing_else),
        cmocka_unit_test(no_value_spoils_a_figure),
        cmocka_unit_test(the_locale_changes_no_byte),
        cmocka_unit_test(a_run_that_blows_up_does_not_flatten_the_data),
        cmocka_unit_test(heat_map_colours_follow_the_logarithm),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
