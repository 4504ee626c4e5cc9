#include "support/scratch.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

int enter_scratch_folder(void **state) {
    *state = g_dir_make_tmp("odelock-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

int leave_scratch_folder(void **state) {
    g_autofree char *folder = *state;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = g_dir_read_name(listing); name; name = g_dir_read_name(listing)) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        (void)remove(path);
    }
    return rmdir(folder);
}
