/* One HTML file that needs nothing else: no script, no font, no network.
 *
 * Every string is taken as words, never as markup, so users' names are safe in any of them. Formats
 * are printf's, in the C locale. Running out of memory is reported once, when the page ends. */
#ifndef ODL_REPORT_PAGE_H
#define ODL_REPORT_PAGE_H

#include "report/heat_map.h"
#include "report/plot.h"

typedef struct odl_page {
    odl_buffer html;
    const char *closing;   /* the end tags of the table or list that is open, if one is */
    size_t columns, cells; /* of that table, and in its last row */
} odl_page;

/* Declares a page that is released when it goes out of scope. */
#define ODL_SCOPED_PAGE(name) __attribute__((cleanup(odl_page_release))) odl_page name = {0}

void odl_page_release(odl_page *page);

/* Comes first. `subtitle` may be NULL. */
void odl_page_begin(odl_page *page, const char *title, const char *subtitle);

typedef enum odl_tone { ODL_NEUTRAL, ODL_GOOD, ODL_BAD } odl_tone;

/* A banner: a few words, and a sentence or two under them. */
ODL_PRINTF(4)
void odl_page_verdict(odl_page *page, odl_tone tone, const char *headline, const char *format, ...);

ODL_PRINTF(2) void odl_page_section(odl_page *page, const char *format, ...);
ODL_PRINTF(2) void odl_page_paragraph(odl_page *page, const char *format, ...);

/* Small print, such as the caption of the figures above it. */
ODL_PRINTF(2) void odl_page_caption(odl_page *page, const char *format, ...);

/* Lines in a fixed font, such as source text. */
void odl_page_listing(odl_page *page, const char *text);

/* A name with its value. Facts in a row are set as one list. */
ODL_PRINTF(3) void odl_page_fact(odl_page *page, const char *name, const char *format, ...);

/* The cells that follow fill the table row by row, until something else is added. `headings` ends
 * with NULL. The first column is set flush left, and the others flush right. */
void odl_page_table(odl_page *page, const char *const *headings);
ODL_PRINTF(2) void odl_page_cell(odl_page *page, const char *format, ...);
void odl_page_number_cell(odl_page *page, double value);

/* Figures in a row stand side by side where they fit. `caption` may be NULL. */
void odl_page_plot(odl_page *page, const odl_plot *plot, const char *caption);
void odl_page_heat_map(odl_page *page, const odl_heat_map *map, const char *caption);

/* Either ends the page. The first hands over its text, for free(). */
odl_status odl_page_take(odl_page *page, char **html, odl_error *error);
odl_status odl_page_write(odl_page *page, const char *path, odl_error *error);

#endif
