#include "train/loop/checkpoint.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VERSION = 1 };

/* Little-endian, like the state that follows it. */
typedef struct checkpoint_header {
    char magic[20];
    uint32_t version, fingerprint;
    uint32_t checksum; /* CRC-32 of the fingerprint and the state */
} checkpoint_header;

static checkpoint_header header_for(uint32_t fingerprint, const void *state, size_t size)
{
    checkpoint_header result = {.version = VERSION, .fingerprint = fingerprint};
    memcpy(result.magic, "weedsight checkpoint", sizeof result.magic);
    result.checksum = libdeflate_crc32(fingerprint, state, size);
    return result;
}

ws_status ws_checkpoint_write(const char *path, uint32_t fingerprint, const void *state, size_t size,
                              ws_error *err)
{
    const checkpoint_header head = header_for(fingerprint, state, size);
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    fwrite(&head, sizeof head, 1, file.stream);
    fwrite(state, size, 1, file.stream);
    return ws_file_commit(&file, WS_FILE_DURABLE, err);
}

/* NULL if the file will do. */
static const char *objection(const uint8_t *bytes, size_t file_size, uint32_t fingerprint, size_t size)
{
    static const char damaged[] = "this checkpoint is damaged; delete it to start again";
    checkpoint_header head;
    if (file_size < sizeof head)
        return damaged;
    memcpy(&head, bytes, sizeof head);
    const checkpoint_header sound =
        header_for(head.fingerprint, bytes + sizeof head, file_size - sizeof head);
    if (memcmp(head.magic, sound.magic, sizeof head.magic) != 0)
        return "this is where the checkpoint goes, but it holds something else; move it, or choose another "
               "output";
    if (head.version != VERSION)
        return "this checkpoint is from another version of Weedsight; finish with that version, or delete it";
    if (head.checksum != sound.checksum)
        return damaged;
    if (head.fingerprint != fingerprint || file_size - sizeof head != size)
        return "this checkpoint is from an unfinished run with other settings or data; repeat that run's "
               "command "
               "to finish it, delete the checkpoint, or choose another output";
    return NULL;
}

ws_status ws_checkpoint_read(const char *path, uint32_t fingerprint, void *state, size_t size, bool *found,
                             ws_error *err)
{
    *found = access(path, F_OK) == 0;
    if (!*found)
        return WS_OK;
    uint8_t *bytes = NULL;
    size_t file_size = 0;
    /* Room for another run's, so that it is named as such. */
    WS_TRY(ws_file_read(path, size + ((size_t)1 << 30), &bytes, &file_size, err));
    const char *problem = objection(bytes, file_size, fingerprint, size);
    if (!problem)
        memcpy(state, bytes + sizeof(checkpoint_header), size);
    free(bytes);
    return problem ? WS_FAIL(err, WS_ERR_FORMAT, "%s: %s", path, problem) : WS_OK;
}
