/* libmatio, which is loaded when the first MATLAB file is read. With HDF5 it brings over thirty
 * shared libraries, and linking to those would add some 8 ms to the start of every command. */
#ifndef ODL_DATA_MATIO_LIBRARY_H
#define ODL_DATA_MATIO_LIBRARY_H

#include <matio.h>
#include <odelock/base.h>

#define ODL_MATIO_FUNCTIONS(X)                                                                     \
    X(Mat_LogInitFunc)                                                                             \
    X(Mat_Open)                                                                                    \
    X(Mat_Close)                                                                                   \
    X(Mat_VarReadNextInfo)                                                                         \
    X(Mat_VarReadDataAll)                                                                          \
    X(Mat_VarFree)                                                                                 \
    X(Mat_VarGetNumberOfFields)                                                                    \
    X(Mat_VarGetStructFieldByIndex)

typedef struct odl_matio {
#define ODL_MATIO_POINTER(name) __typeof__(name) *(name);
    ODL_MATIO_FUNCTIONS(ODL_MATIO_POINTER)
#undef ODL_MATIO_POINTER
} odl_matio;

/* Makes the library this thread's until odl_matio_leave(), since HDF5 is not always built for
 * threads. `file` is the name of the file that needs it. */
odl_status odl_matio_enter(const char *file, odl_matio *matio, odl_error *error);

/* Returns whether the library has logged an error in the meantime, which is all that it does about
 * some faults of a file. */
bool odl_matio_leave(void);

#endif
