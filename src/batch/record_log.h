/* The records of a batch that is shared among ranks, in the order that they came. It lies hidden among the
 * results until they are complete, so that a killed job can go on. */
#ifndef WS_BATCH_RECORD_LOG_H
#define WS_BATCH_RECORD_LOG_H

#include <stdint.h>

#include "base/error.h"
#include "base/path.h"

/* Its record follows it in memory, aligned for any type. */
typedef struct ws_record_log_entry {
    _Alignas(16) int32_t kind; /* the caller's to define */
    int32_t input;
    int64_t frame;
    uint64_t size;     /* of the record */
    uint64_t checksum; /* the logbook's to set */
} ws_record_log_entry;

typedef struct ws_record_log ws_record_log;

ws_path ws_record_log_path(const char *folder);
void ws_record_log_remove(const char *folder);

/* Takes the folder's logbook, or fails if another job has it. One with another `stamp` is emptied. The caller
 * closes `log`, on failure too. */
ws_status ws_record_log_open(const char *folder, uint64_t stamp, ws_record_log **log, ws_error *err);
void ws_record_log_close(ws_record_log *log);

/* After opening: gives each earlier entry and its place, and then NULL. What a kill left half written is
 * dropped. An entry holds until the next call. */
ws_status ws_record_log_next(ws_record_log *log, const ws_record_log_entry **entry, int64_t *place,
                             ws_error *err);
/* Once the earlier entries are read. */
ws_status ws_record_log_add(ws_record_log *log, const ws_record_log_entry *entry, int64_t *place,
                            ws_error *err);
ws_status ws_record_log_read(ws_record_log *log, int64_t place, const ws_record_log_entry **entry,
                             ws_error *err);

#endif
