/* The file is a header, each entry as it lies in memory, and a SHA-256 of all that. Only the same
 * version with the same kernels reads it, since no other would reach the same bits. */
#include "fit/journal.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "model/output.h"

#include <pthread.h>
#include <stdlib.h>

static const char MAGIC[] = "odelock checkpoint\n";
static const double USUAL_INTERVAL = 5; /* seconds */
static const double MOST_TIME_WRITING = 0.01;

typedef struct header {
    char magic[sizeof MAGIC];
    uint8_t program[ODL_KEY_BYTES], data[ODL_KEY_BYTES], options[ODL_KEY_BYTES];
} header;

typedef struct label {
    uint8_t key[ODL_KEY_BYTES];
    uint64_t size;
} label;

typedef struct entry {
    struct entry *next;
    label label;
    char bytes[];
} entry;

struct odl_journal {
    const odl_data *data;
    const odl_fit_options *options;
    pthread_mutex_t lock; /* of all below */
    entry *entries;
    header header; /* made when first needed, which most fits end before */
    double due;    /* the time of the next write */
    bool has_header, has_file, has_news, failed;
};

static void take_digest(GChecksum *digest, uint8_t *key) {
    gsize size = ODL_KEY_BYTES;
    g_checksum_get_digest(digest, key, &size);
    g_checksum_reset(digest);
}

static odl_status make_header(odl_journal *journal, odl_error *error) {
    if (journal->has_header)
        return ODL_OK;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    memcpy(journal->header.magic, MAGIC, sizeof MAGIC);
    odl_digest_text(digest, odl_version());
    odl_digest_text(digest, odl_instruction_set());
    take_digest(digest, journal->header.program);
    odl_digest_data(digest, journal->data);
    take_digest(digest, journal->header.data);
    odl_digest_solver(digest, &journal->options->solver);
    ODL_DIGEST_ALL(digest, uint64_t, journal->options->seed);
    ODL_TRY(odl_digest_training(digest, journal->options, error));
    take_digest(digest, journal->header.options);
    journal->has_header = true;
    return ODL_OK;
}

/* The link to the entry with this key, or else the one at the end of the list. */
static entry **find(odl_journal *journal, const uint8_t *key) {
    entry **link = &journal->entries;
    while (*link && memcmp((*link)->label.key, key, ODL_KEY_BYTES) != 0)
        link = &(*link)->next;
    return link;
}

/* Room in place of any entry with the same key. On failure that one stays, and is still true. */
static char *make_room(odl_journal *journal, const label *wanted) {
    entry **link = find(journal, wanted->key), *next = *link ? (*link)->next : NULL;
    entry *made = realloc(*link, sizeof *made + wanted->size);
    if (!made)
        return NULL;
    made->next = next;
    made->label = *wanted;
    *link = made;
    return made->bytes;
}

static void put(odl_output *output, GChecksum *digest, const void *bytes, size_t size) {
    g_checksum_update(digest, bytes, (gssize)size);
    odl_output_add(output, bytes, size);
}

static odl_status write_file(odl_journal *journal, odl_error *error) {
    odl_output output;
    ODL_TRY(make_header(journal, error));
    ODL_TRY(odl_output_open(&output, journal->options->checkpoint, error));
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    put(&output, digest, &journal->header, sizeof journal->header);
    for (const entry *item = journal->entries; item; item = item->next) {
        put(&output, digest, &item->label, sizeof item->label);
        put(&output, digest, item->bytes, item->label.size);
    }
    uint8_t sum[ODL_KEY_BYTES];
    take_digest(digest, sum);
    odl_output_add(&output, sum, sizeof sum);
    return odl_output_close(&output, error);
}

static double interval_after(const odl_journal *journal, double seconds_writing) {
    const double given = journal->options->checkpoint_interval;
    return given > 0 ? given : fmax(USUAL_INTERVAL, seconds_writing / MOST_TIME_WRITING);
}

/* A fit is worth more than its checkpoint, so it goes on after a failure, and tries again. */
static void save(odl_journal *journal) {
    const double start = odl_seconds();
    journal->failed = write_file(journal, NULL) != ODL_OK;
    journal->has_news = journal->failed;
    journal->has_file = true;
    const double end = odl_seconds();
    journal->due = end + interval_after(journal, end - start);
}

static bool is_intact(const char *bytes, size_t size) {
    if (size < sizeof(header) + ODL_KEY_BYTES)
        return false;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t sum[ODL_KEY_BYTES];
    g_checksum_update(digest, (const guchar *)bytes, (gssize)(size - sizeof sum));
    take_digest(digest, sum);
    return memcmp(sum, bytes + size - sizeof sum, sizeof sum) == 0;
}

/* What keeps a file from being this fit's checkpoint, or NULL. */
static const char *objection(const header *wanted, const char *bytes, size_t size) {
    if (size > 0 && memcmp(bytes, MAGIC, odl_min(size, sizeof MAGIC)) != 0)
        return "is not a checkpoint";
    if (!is_intact(bytes, size))
        return "is damaged or cut short";
    header found;
    memcpy(&found, bytes, sizeof found);
    if (memcmp(found.program, wanted->program, ODL_KEY_BYTES) != 0)
        return "comes from another version of odelock, or a processor with other instructions";
    if (memcmp(found.data, wanted->data, ODL_KEY_BYTES) != 0)
        return "belongs to a fit of other data, rows or columns";
    if (memcmp(found.options, wanted->options, ODL_KEY_BYTES) != 0)
        return "belongs to a fit with other options";
    return NULL;
}

static odl_status refuse(const odl_journal *journal, const char *reason, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "cannot resume: %s %s; delete it to start afresh",
                    journal->options->checkpoint, reason);
}

static odl_status read_file(odl_journal *journal, odl_error *error) {
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    if (!g_file_get_contents(journal->options->checkpoint, &bytes, &size, &failure))
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot resume: %s", failure->message);
    ODL_TRY(make_header(journal, error));
    const char *reason = objection(&journal->header, bytes, size);
    if (reason)
        return refuse(journal, reason, error);
    const size_t end = size - ODL_KEY_BYTES;
    label next;
    for (size_t at = sizeof(header); end - at >= sizeof next; at += next.size) {
        memcpy(&next, bytes + at, sizeof next);
        at += sizeof next;
        if (next.size > end - at)
            return refuse(journal, "is damaged", error);
        char *room = make_room(journal, &next);
        if (!room)
            return ODL_OUT_OF_MEMORY(error);
        memcpy(room, bytes + at, next.size);
    }
    journal->has_file = true;
    return ODL_OK;
}

odl_status odl_journal_open(const odl_data *data, const odl_fit_options *options,
                            odl_journal **journal, odl_error *error) {
    *journal = NULL;
    if (!options->checkpoint && options->resume)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "there is no checkpoint to resume from");
    if (!options->checkpoint)
        return ODL_OK;
    const bool exists = g_file_test(options->checkpoint, G_FILE_TEST_EXISTS);
    if (exists && !options->resume)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "%s holds an unfinished fit; add --resume to go on with it, or delete it "
                        "to start afresh",
                        options->checkpoint);
    odl_journal *made = *journal = calloc(1, sizeof *made);
    if (!made)
        return ODL_OUT_OF_MEMORY(error);
    *made = (odl_journal){.data = data, .options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    made->due = odl_seconds() + interval_after(made, 0);
    return exists ? read_file(made, error) : ODL_OK;
}

bool odl_journal_flush(odl_journal *journal) {
    if (journal && journal->has_file && journal->has_news)
        save(journal);
    return !journal || !journal->failed;
}

void odl_journal_free(odl_journal *journal) {
    if (!journal)
        return;
    for (entry *item = journal->entries, *next = NULL; item; item = next) {
        next = item->next;
        free(item);
    }
    pthread_mutex_destroy(&journal->lock);
    free(journal);
}

enum { SPANS = ODL_COUNT((odl_loop_state){0}.spans) };

/* An entry holds the stage's own spans, and then its loop's. */
static odl_span span_at(const odl_page *page, const odl_loop_state *loop, size_t index) {
    return index < SPANS ? page->own.spans[index] : loop->spans[index - SPANS];
}

static bool recall(void *context, const odl_loop_state *loop) {
    const odl_page *page = context;
    odl_journal *journal = page->journal;
    if (!journal->options->resume)
        return false;
    pthread_mutex_lock(&journal->lock);
    const entry *found = *find(journal, page->key);
    for (size_t k = 0, at = 0; found && k < 2 * (size_t)SPANS; k++) {
        const odl_span span = span_at(page, loop, k);
        if (span.size > found->label.size - at)
            break;
        if (span.size > 0)
            memcpy(span.bytes, found->bytes + at, span.size);
        at += span.size;
    }
    pthread_mutex_unlock(&journal->lock);
    return found != NULL;
}

static void note(void *context, const odl_loop_state *loop, bool leaving) {
    odl_page *page = context;
    odl_journal *journal = page->journal;
    if (!leaving && odl_seconds() < page->due)
        return;
    label wanted = {0};
    memcpy(wanted.key, page->key, ODL_KEY_BYTES);
    for (size_t k = 0; k < 2 * (size_t)SPANS; k++)
        wanted.size += span_at(page, loop, k).size;
    pthread_mutex_lock(&journal->lock);
    char *room = make_room(journal, &wanted);
    for (size_t k = 0; room && k < 2 * (size_t)SPANS; k++) {
        const odl_span span = span_at(page, loop, k);
        if (span.size > 0)
            memcpy(room, span.bytes, span.size);
        room += span.size;
    }
    journal->has_news = true;
    if (odl_seconds() >= journal->due)
        save(journal);
    page->due = journal->due;
    pthread_mutex_unlock(&journal->lock);
}

odl_bookmark odl_journal_bookmark(odl_journal *journal, GChecksum *inputs, odl_loop_state own,
                                  odl_page *page) {
    *page = (odl_page){.journal = journal, .own = own};
    take_digest(inputs, page->key);
    pthread_mutex_lock(&journal->lock);
    page->due = journal->due;
    pthread_mutex_unlock(&journal->lock);
    return (odl_bookmark){page, recall, note};
}
