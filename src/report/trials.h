/* Figures of an audit's trials and of its spectrum. */
#ifndef ODL_REPORT_TRIALS_H
#define ODL_REPORT_TRIALS_H

#include "report/page.h"

#include <odelock/audit.h>

/* Each adds a section, unless the audit has nothing for it. */

/* Error against step for audits [count <= 2], side by side under titles [count] or NULL. */
void odl_draw_steps(odl_page *page, const odl_audit *const *audits, const char *const *titles,
                    size_t count);
void odl_draw_methods(odl_page *page, const odl_audit *audit);
void odl_draw_spectrum(odl_page *page, const odl_audit *audit);

#endif
