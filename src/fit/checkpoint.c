/* The file is a header, each record as it lies in memory, and a SHA-256 of all that. Only the same
 * version with the same kernels reads it, since no other would reach the same bits. */
#include "fit/checkpoint.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/output.h"
#include "base/parallel.h"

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

typedef struct record {
    struct record *next;
    label label;
    char bytes[];
} record;

struct odl_checkpoint_store {
    const odl_data *data;
    const odl_fit_options *options;
    pthread_mutex_t lock; /* of all below */
    record *records;
    header header; /* made when first needed, which most fits end before */
    double due;    /* the time of the next write */
    bool has_header, has_file, has_news, failed;
};

static void take_digest(GChecksum *digest, uint8_t *key) {
    gsize size = ODL_KEY_BYTES;
    g_checksum_get_digest(digest, key, &size);
    g_checksum_reset(digest);
}

static odl_status make_header(odl_checkpoint_store *store, odl_error *error) {
    if (store->has_header)
        return ODL_OK;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    memcpy(store->header.magic, MAGIC, sizeof MAGIC);
    odl_digest_text(digest, odl_version());
    odl_digest_text(digest, odl_instruction_set());
    take_digest(digest, store->header.program);
    odl_digest_data(digest, store->data);
    take_digest(digest, store->header.data);
    odl_digest_solver(digest, &store->options->solver);
    ODL_DIGEST_ALL(digest, uint64_t, store->options->seed);
    ODL_TRY(odl_digest_training(digest, store->options, error));
    take_digest(digest, store->header.options);
    store->has_header = true;
    return ODL_OK;
}

/* The link to the record with this key, or else the one at the end of the list. */
static record **find(odl_checkpoint_store *store, const uint8_t *key) {
    record **link = &store->records;
    while (*link && memcmp((*link)->label.key, key, ODL_KEY_BYTES) != 0)
        link = &(*link)->next;
    return link;
}

/* Room in place of any record with the same key. On failure that one stays, and is still true. */
static char *make_room(odl_checkpoint_store *store, const label *wanted) {
    record **link = find(store, wanted->key), *next = *link ? (*link)->next : NULL;
    record *made = realloc(*link, sizeof *made + wanted->size);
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

static odl_status write_file(odl_checkpoint_store *store, odl_error *error) {
    odl_output output;
    ODL_TRY(make_header(store, error));
    ODL_TRY(odl_output_open(&output, store->options->checkpoint, error));
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    put(&output, digest, &store->header, sizeof store->header);
    for (const record *item = store->records; item; item = item->next) {
        put(&output, digest, &item->label, sizeof item->label);
        put(&output, digest, item->bytes, item->label.size);
    }
    uint8_t sum[ODL_KEY_BYTES];
    take_digest(digest, sum);
    odl_output_add(&output, sum, sizeof sum);
    return odl_output_close(&output, error);
}

static double interval_after(const odl_checkpoint_store *store, double seconds_writing) {
    const double given = store->options->checkpoint_interval;
    return given > 0 ? given : fmax(USUAL_INTERVAL, seconds_writing / MOST_TIME_WRITING);
}

/* A fit is worth more than its checkpoint, so it goes on after a failure, and tries again. */
static void save(odl_checkpoint_store *store) {
    const double start = odl_seconds();
    store->failed = write_file(store, NULL) != ODL_OK;
    store->has_news = store->failed;
    store->has_file = true;
    const double end = odl_seconds();
    store->due = end + interval_after(store, end - start);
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

static odl_status refuse(const odl_checkpoint_store *store, const char *reason, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "cannot resume: %s %s; delete it to start afresh",
                    store->options->checkpoint, reason);
}

static odl_status read_file(odl_checkpoint_store *store, odl_error *error) {
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    if (!g_file_get_contents(store->options->checkpoint, &bytes, &size, &failure))
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot resume: %s", failure->message);
    ODL_TRY(make_header(store, error));
    const char *reason = objection(&store->header, bytes, size);
    if (reason)
        return refuse(store, reason, error);
    const size_t end = size - ODL_KEY_BYTES;
    label next;
    for (size_t at = sizeof(header); end - at >= sizeof next; at += next.size) {
        memcpy(&next, bytes + at, sizeof next);
        at += sizeof next;
        if (next.size > end - at)
            return refuse(store, "is damaged", error);
        char *room = make_room(store, &next);
        if (!room)
            return ODL_OUT_OF_MEMORY(error);
        memcpy(room, bytes + at, next.size);
    }
    store->has_file = true;
    return ODL_OK;
}

odl_status odl_checkpoint_open(const odl_data *data, const odl_fit_options *options,
                               odl_checkpoint_store **store, odl_error *error) {
    *store = NULL;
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
    odl_checkpoint_store *made = *store = calloc(1, sizeof *made);
    if (!made)
        return ODL_OUT_OF_MEMORY(error);
    *made =
        (odl_checkpoint_store){.data = data, .options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    made->due = odl_seconds() + interval_after(made, 0);
    return exists ? read_file(made, error) : ODL_OK;
}

bool odl_checkpoint_flush(odl_checkpoint_store *store) {
    if (store && store->has_file && store->has_news)
        save(store);
    return !store || !store->failed;
}

void odl_checkpoint_free(odl_checkpoint_store *store) {
    if (!store)
        return;
    for (record *item = store->records, *next = NULL; item; item = next) {
        next = item->next;
        free(item);
    }
    pthread_mutex_destroy(&store->lock);
    free(store);
}

enum { SPANS = ODL_COUNT((odl_loop_state){0}.spans) };

/* A record holds the stage's own spans, and then its loop's. */
static odl_bytes span_at(const odl_checkpoint_entry *entry, const odl_loop_state *loop,
                         size_t index) {
    return index < SPANS ? entry->own.spans[index] : loop->spans[index - SPANS];
}

static bool recall(void *context, const odl_loop_state *loop) {
    const odl_checkpoint_entry *entry = context;
    odl_checkpoint_store *store = entry->store;
    if (!store->options->resume)
        return false;
    pthread_mutex_lock(&store->lock);
    const record *found = *find(store, entry->key);
    for (size_t k = 0, at = 0; found && k < 2 * (size_t)SPANS; k++) {
        const odl_bytes span = span_at(entry, loop, k);
        if (span.size > found->label.size - at)
            break;
        if (span.size > 0)
            memcpy(span.bytes, found->bytes + at, span.size);
        at += span.size;
    }
    pthread_mutex_unlock(&store->lock);
    return found != NULL;
}

static void note(void *context, const odl_loop_state *loop, bool leaving) {
    odl_checkpoint_entry *entry = context;
    odl_checkpoint_store *store = entry->store;
    if (!leaving && odl_seconds() < entry->due)
        return;
    label wanted = {0};
    memcpy(wanted.key, entry->key, ODL_KEY_BYTES);
    for (size_t k = 0; k < 2 * (size_t)SPANS; k++)
        wanted.size += span_at(entry, loop, k).size;
    pthread_mutex_lock(&store->lock);
    char *room = make_room(store, &wanted);
    for (size_t k = 0; room && k < 2 * (size_t)SPANS; k++) {
        const odl_bytes span = span_at(entry, loop, k);
        if (span.size > 0)
            memcpy(room, span.bytes, span.size);
        room += span.size;
    }
    store->has_news = true;
    if (odl_seconds() >= store->due)
        save(store);
    entry->due = store->due;
    pthread_mutex_unlock(&store->lock);
}

odl_hook odl_checkpoint_hook(odl_checkpoint_store *store, GChecksum *inputs, odl_loop_state own,
                             odl_checkpoint_entry *entry) {
    *entry = (odl_checkpoint_entry){.store = store, .own = own};
    take_digest(inputs, entry->key);
    pthread_mutex_lock(&store->lock);
    entry->due = store->due;
    pthread_mutex_unlock(&store->lock);
    return (odl_hook){entry, recall, note};
}
