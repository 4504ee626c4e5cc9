/* A fit's checkpoint.
 *
 * A fit is a repeatable sequence of costly stages with cheap work between them. The journal keeps
 * the latest state of each stage's loop under a checksum of the stage's inputs. A resumed fit runs
 * from its beginning, and finds each loop where it was left, which for most is at the end. So the
 * order of the stages and the threads that run them do not matter. */
#ifndef ODL_FIT_JOURNAL_H
#define ODL_FIT_JOURNAL_H

#include "fit/digest.h"
#include "optim/bookmark.h"

typedef struct odl_journal odl_journal;

enum { ODL_KEY_BYTES = 32 };

/* Gives NULL if the options name no checkpoint. Reads the file if they say to resume. The data and
 * the options must outlive the journal. */
odl_status odl_journal_open(const odl_data *data, const odl_fit_options *options,
                            odl_journal **journal, odl_error *error);

/* Writes what the file lacks, if the fit has run long enough to have one. Returns false if a
 * write was due and the latest one failed. Both accept NULL. */
bool odl_journal_flush(odl_journal *journal);
void odl_journal_free(odl_journal *journal);

/* One stage's place in the journal. */
typedef struct odl_page {
    odl_journal *journal;
    odl_loop_state own; /* what the stage carries besides its loop's state */
    uint8_t key[ODL_KEY_BYTES];
    double due; /* when its state is next worth a copy */
} odl_page;

/* Fills in the page of the stage with these inputs. It must last as long as the bookmark. */
odl_bookmark odl_journal_bookmark(odl_journal *journal, GChecksum *inputs, odl_loop_state own,
                                  odl_page *page);

#endif
