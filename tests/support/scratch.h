/* A folder for a test program's files. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

/* For cmocka_run_group_tests(): makes a new, flat folder the current one, and removes it. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

#endif
