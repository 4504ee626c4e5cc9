/* A fit's checkpoint.
 *
 * A fit is a repeatable sequence of costly stages with cheap work between them. The checkpoint
 * store keeps the latest state of each stage's loop under a checksum of the stage's inputs. A
 * resumed fit runs from its beginning, and finds each loop where it was left, which for most is at
 * the end. So the order of the stages and the threads that run them do not matter. */
#ifndef ODL_FIT_CHECKPOINT_H
#define ODL_FIT_CHECKPOINT_H

#include "fit/digest.h"
#include "optim/hook.h"

typedef struct odl_checkpoint_store odl_checkpoint_store;

enum { ODL_KEY_BYTES = 32 };

/* Gives NULL if the options name no checkpoint. Reads the file if they say to resume. The data and
 * the options must outlive the checkpoint store. */
odl_status odl_checkpoint_open(const odl_data *data, const odl_fit_options *options,
                               odl_checkpoint_store **store, odl_error *error);

/* Writes what the file lacks, if the fit has run long enough to have one. Returns false if a
 * write was due and the latest one failed. Both accept NULL. */
bool odl_checkpoint_flush(odl_checkpoint_store *store);
void odl_checkpoint_free(odl_checkpoint_store *store);

/* One stage's place in the checkpoint store. */
typedef struct odl_checkpoint_entry {
    odl_checkpoint_store *store;
    odl_loop_state own; /* what the stage carries besides its loop's state */
    uint8_t key[ODL_KEY_BYTES];
    double due; /* when its state is next worth a copy */
} odl_checkpoint_entry;

/* Fills in the entry of the stage with these inputs. It must last as long as the hook. */
odl_hook odl_checkpoint_hook(odl_checkpoint_store *store, GChecksum *inputs, odl_loop_state own,
                             odl_checkpoint_entry *entry);

#endif
