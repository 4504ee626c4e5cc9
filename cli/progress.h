/* Watching a long call: a progress line on a terminal, and stopping on Ctrl-C or SIGTERM. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "command.h"

/* Stops any call of the library that is still at work so many seconds from now. */
void limit_time(double seconds);

/* From now on, a signal or the time limit makes the monitor ask to stop, and other calls have a
 * moment left to finish. A later signal ends the program at once. */
odl_monitor start_progress(const invocation *call);

/* Erases the line. */
void end_progress(void);

bool was_interrupted(void);

#endif
