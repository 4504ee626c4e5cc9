/* odelock: fit Neural ODEs to time series, and make sure that the result is a real ODE.
 *
 * Conventions of the whole API:
 * - A call that can fail returns an odl_status and describes the failure in the caller's
 *   odl_error, which may be NULL. The library never prints or handles signals. It has no call that
 *   exits, but GLib and OpenMP end the process if they are denied memory or a thread.
 * - Option structs come from a ..._defaults() function; change the fields that you need.
 * - Arrays are row-major doubles, with their shape in brackets. NaN marks a missing value.
 * - Times, steps, states and errors are in the data's own units unless a comment says otherwise.
 * - Handles passed as const may be shared between threads. Every ..._free() accepts NULL.
 */
#ifndef ODELOCK_ODELOCK_H
#define ODELOCK_ODELOCK_H

#include <odelock/audit.h>
#include <odelock/base.h>
#include <odelock/batch.h>
#include <odelock/control.h>
#include <odelock/data.h>
#include <odelock/discover.h>
#include <odelock/equations.h>
#include <odelock/examples.h>
#include <odelock/export.h>
#include <odelock/expressions.h>
#include <odelock/fit.h>
#include <odelock/model.h>
#include <odelock/model_file.h>
#include <odelock/options.h>
#include <odelock/output.h>
#include <odelock/predict.h>
#include <odelock/report.h>
#include <odelock/solver.h>
#include <odelock/study.h>
#include <odelock/table.h>

#endif
