/* The --report option. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "command.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_report, odl_report_free)

extern const odl_option report_options[]; /* const char *, the path */

/* The use of that option by a command whose SETTINGS have a `report`. */
#define REPORT_OPTION .options = report_options, .offset = offsetof(SETTINGS, report)

/* As claim_output(), but `path` may be NULL. `output` is the command's other output, or NULL. */
odl_status claim_report(invocation *call, const char *path, const char *output,
                        const char *other_input, odl_error *error);

/* Names the operands, without their folders: reports get passed around. */
odl_report_options report_options_for(const invocation *call);

/* Writes the report after `output`, which may be NULL, and says so. */
odl_status write_report(invocation *call, const odl_report *report, const char *path,
                        const char *output, odl_error *error);

#endif
