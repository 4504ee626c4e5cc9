/* The library's one way to write an output. Its calls are public: see <odelock/output.h>. */
#ifndef ODL_MODEL_OUTPUT_H
#define ODL_MODEL_OUTPUT_H

#include <odelock/output.h>

#endif
