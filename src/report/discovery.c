/* The report of a search for formulas. */
#include "base/error.h"
#include "report/predictions.h"
#include "report/report.h"

#include <math.h>

static void add_finding(odl_page *page, const odl_discovery *discovery) {
    static const struct {
        odl_tone tone;
        const char *headline;
    } banners[] = {[ODL_FOUND] = {ODL_GOOD, "Formulas found"},
                   [ODL_AMBIGUOUS] = {ODL_NEUTRAL, "Several formulas fit"},
                   [ODL_APPROXIMATE] = {ODL_NEUTRAL, "Approximate formulas"},
                   [ODL_NOT_FOUND] = {ODL_BAD, "No formulas found"}};
    odl_page_verdict(page, banners[discovery->finding].tone, banners[discovery->finding].headline,
                     "%s", discovery->assessment);
}

static const char *role_of(const odl_discovery *discovery, const odl_alternative *alternative) {
    if (alternative->is_chosen)
        return discovery->finding == ODL_NOT_FOUND ? ", the best" : ", chosen";
    return alternative->is_rival ? ", a rival" : "";
}

static void add_errors(odl_page *page, odl_errors errors) {
    odl_page_number_cell(page, 100 * errors.training);
    odl_page_number_cell(page, 100 * errors.held_out);
}

static void add_alternatives(odl_page *page, const odl_discovery *discovery) {
    const odl_alternative *all = discovery->alternatives;
    odl_page_table(page, (const char *[]){"Equations", "Terms", "Score", "Error in training, %",
                                          "Error held out, %", NULL});
    for (size_t k = 0; k < discovery->alternative_count; k++) {
        odl_page_cell(page, "%c%s", (int)('A' + k), role_of(discovery, &all[k]));
        odl_page_cell(page, "%zu", all[k].terms);
        odl_page_cell(page, "%.1f", all[k].score);
        add_errors(page, all[k].errors);
    }
    odl_page_cell(page, "The network");
    odl_page_number_cell(page, NAN);
    odl_page_number_cell(page, NAN);
    add_errors(page, discovery->network);
    odl_page_caption(page,
                     "Of %zu sets of equations that were fitted to %zu rows. Errors are shares of "
                     "the columns' spread. A score is the misfit and a penalty for size, as a "
                     "deviance: 6 more makes equations 20 times less likely.",
                     discovery->fitted, discovery->searched_rows);
    for (size_t k = 0; k < discovery->alternative_count; k++) {
        odl_page_paragraph(page, "%c%s", (int)('A' + k), role_of(discovery, &all[k]));
        odl_page_listing(page, all[k].formulas);
    }
}

odl_status odl_report_discovery(const odl_model *model, const odl_data *data,
                                const odl_discovery *discovery, const odl_report_options *options,
                                odl_report **report, odl_error *error) {
    ODL_SCOPED_PAGE(page);
    *report = NULL;
    odl_page_begin(&page, "Discovery", options->subject);
    add_finding(&page, discovery);
    add_alternatives(&page, discovery);
    if (model) {
        odl_page_section(&page, "The chosen equations, fitted to all rows");
        ODL_TRY(odl_report_fitted_model(&page, model, data, &discovery->fit, options, error));
    }
    return odl_report_finish(&page, report, error);
}
