#include "report/page.h"

#include "base/error.h"
#include "base/output.h"

#include <glib.h>

static const char style[] =
    "body{margin:0;background:#fff;color:#222;font:15px/1.5 Helvetica,Arial,sans-serif}\n"
    "main{max-width:960px;margin:0 auto;padding:28px 20px;overflow-wrap:anywhere}\n"
    "h1{font-size:26px;line-height:1.2;margin:0}\n"
    "h2{font-size:18px;margin:34px 0 12px;padding-bottom:4px;border-bottom:1px solid #d5d8dc}\n"
    "p{margin:8px 0}\n"
    ".subtitle{color:#5b6167;margin:4px 0 18px}\n"
    ".verdict{margin:16px 0;padding:12px 18px;border-left:6px solid #8c9196;background:#f3f4f5}\n"
    ".verdict strong{font-size:19px}.verdict p{margin:2px 0 0}\n"
    ".good{border-color:#0072b2;background:#e9f3f9}.bad{border-color:#d55e00;background:#fcefe6}\n"
    ".caption,figcaption,footer{color:#5b6167;font-size:13px;line-height:1.4}\n"
    ".figures+.caption{margin-top:-8px}footer{margin-top:40px}\n"
    ".figures{display:flex;flex-wrap:wrap;margin:8px 0}\n"
    "figure{margin:0 0 8px;max-width:100%;overflow-x:auto;break-inside:avoid}\n"
    "figure svg{display:block;max-width:100%;height:auto}\n"
    /* A caption takes its figure's width, and does not widen it. */
    "figcaption{width:0;min-width:100%;box-sizing:border-box;padding:2px 18px 6px 6px}\n"
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:3px 24px;margin:12px 0}\n"
    "pre{margin:12px 0;padding:12px 18px;background:#f6f7f8;font-size:13px;overflow-x:auto}\n"
    "dt{color:#5b6167}dd{margin:0}\n"
    ".table{overflow-x:auto;margin:14px 0}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums;"
    "border:solid #222;border-width:1.5px 0;overflow-wrap:normal}\n"
    "th{border-bottom:1px solid #222}th,td{padding:3px 12px;text-align:right}\n"
    "th:first-child,td:first-child{text-align:left}tbody tr:nth-child(even){background:#f6f7f8}\n";

static const char end_of_figures[] = "</div>\n";
static const char end_of_facts[] = "</dl>\n";
static const char end_of_table[] = "</tbody></table></div>\n";

void odl_page_release(odl_page *page) {
    odl_buffer_release(&page->html);
}

static void close_group(odl_page *page) {
    odl_markup_add(&page->html, "%s", page->closing ? page->closing : "");
    page->closing = NULL;
}

/* Opens a group of like things, unless it is open already. */
static void join_group(odl_page *page, const char *opening, const char *closing) {
    if (page->closing == closing)
        return;
    close_group(page);
    odl_markup_add(&page->html, "%s", opening);
    page->closing = closing;
}

static void add_between(odl_page *page, const char *before, const char *text, const char *after) {
    odl_markup_add(&page->html, "%s", before);
    odl_markup_text(&page->html, text);
    odl_markup_add(&page->html, "%s", after);
}

static void format_between(odl_page *page, const char *before, const char *format,
                           va_list arguments, const char *after) {
    g_autofree char *text = odl_words_from_list(format, arguments);
    add_between(page, before, text, after);
}

void odl_page_begin(odl_page *page, const char *title, const char *subtitle) {
    odl_markup_add(&page->html,
                   "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
                   "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\"/>\n"
                   "<style>\n%s</style>\n",
                   style);
    add_between(page, "<title>", title, "</title>\n</head>\n<body>\n<main>\n");
    add_between(page, "<h1>", title, "</h1>\n");
    if (subtitle)
        add_between(page, "<p class=\"subtitle\">", subtitle, "</p>\n");
}

void odl_page_verdict(odl_page *page, odl_tone tone, const char *headline, const char *format,
                      ...) {
    static const char *const classes[] = {"verdict", "verdict good", "verdict bad"};
    close_group(page);
    odl_markup_add(&page->html, "<div class=\"%s\">", classes[tone]);
    add_between(page, "<strong>", headline, "</strong>");
    va_list arguments;
    va_start(arguments, format);
    format_between(page, "<p>", format, arguments, "</p></div>\n");
    va_end(arguments);
}

void odl_page_section(odl_page *page, const char *format, ...) {
    close_group(page);
    va_list arguments;
    va_start(arguments, format);
    format_between(page, "<h2>", format, arguments, "</h2>\n");
    va_end(arguments);
}

void odl_page_paragraph(odl_page *page, const char *format, ...) {
    close_group(page);
    va_list arguments;
    va_start(arguments, format);
    format_between(page, "<p>", format, arguments, "</p>\n");
    va_end(arguments);
}

void odl_page_caption(odl_page *page, const char *format, ...) {
    close_group(page);
    va_list arguments;
    va_start(arguments, format);
    format_between(page, "<p class=\"caption\">", format, arguments, "</p>\n");
    va_end(arguments);
}

void odl_page_listing(odl_page *page, const char *text) {
    close_group(page);
    odl_markup_add(&page->html, "<pre>\n");
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++)
        add_between(page, "", *line, line[1] ? "\n" : "");
    odl_markup_add(&page->html, "</pre>\n");
}

void odl_page_fact(odl_page *page, const char *name, const char *format, ...) {
    join_group(page, "<dl>\n", end_of_facts);
    add_between(page, "<dt>", name, "</dt>");
    va_list arguments;
    va_start(arguments, format);
    format_between(page, "<dd>", format, arguments, "</dd>\n");
    va_end(arguments);
}

void odl_page_table(odl_page *page, const char *const *headings) {
    close_group(page);
    join_group(page, "<div class=\"table\"><table>\n<thead><tr>", end_of_table);
    page->cells = 0;
    for (page->columns = 0; headings[page->columns]; page->columns++)
        add_between(page, "<th>", headings[page->columns], "</th>");
    odl_markup_add(&page->html, "</tr></thead>\n<tbody>\n");
}

void odl_page_cell(odl_page *page, const char *format, ...) {
    const bool first = page->cells == 0, last = page->cells + 1 >= page->columns;
    va_list arguments;
    va_start(arguments, format);
    format_between(page, first ? "<tr><td>" : "<td>", format, arguments,
                   last ? "</td></tr>\n" : "</td>");
    va_end(arguments);
    page->cells = last ? 0 : page->cells + 1;
}

void odl_page_number_cell(odl_page *page, double value) {
    odl_page_cell(page, "%s", odl_number_label(value).text);
}

static void begin_figure(odl_page *page, const char *kind) {
    join_group(page, "<div class=\"figures\">\n", end_of_figures);
    odl_markup_add(&page->html, "<figure class=\"%s\">\n", kind);
}

static void end_figure(odl_page *page, const char *caption) {
    if (caption)
        add_between(page, "<figcaption>", caption, "</figcaption>");
    odl_markup_add(&page->html, "</figure>\n");
}

void odl_page_plot(odl_page *page, const odl_plot *plot, const char *caption) {
    begin_figure(page, "plot");
    odl_plot_draw(plot, &page->html);
    end_figure(page, caption);
}

void odl_page_heat_map(odl_page *page, const odl_heat_map *map, const char *caption) {
    begin_figure(page, "map");
    odl_heat_map_draw(map, &page->html);
    end_figure(page, caption);
}

static void end_page(odl_page *page) {
    close_group(page);
    odl_markup_add(&page->html, "<footer>odelock %s</footer>\n</main>\n</body>\n</html>\n",
                   odl_version());
}

odl_status odl_page_take(odl_page *page, char **html, odl_error *error) {
    end_page(page);
    odl_buffer_add(&page->html, "", 1);
    if (page->html.failed)
        return ODL_OUT_OF_MEMORY(error);
    *html = page->html.bytes;
    *page = (odl_page){0};
    return ODL_OK;
}

odl_status odl_page_write(odl_page *page, const char *path, odl_error *error) {
    end_page(page);
    if (page->html.failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_output_write(path, page->html.bytes, page->html.size, error);
}
