/* Watching a long call: a progress line on a terminal, and stopping on Ctrl-C or SIGTERM. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "command.h"

/* From now on, a signal makes the monitor ask to stop. A later one ends the program at once. */
odl_monitor start_progress(const invocation *call);

/* Erases the line. */
void end_progress(void);

bool was_interrupted(void);

#endif
