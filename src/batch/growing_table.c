#include "batch/growing_table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <csv.h>

#include "base/file.h"
#include "base/text.h"

enum { START_BYTES = 256 };

bool ws_table_starts_with(const char *path, const char *columns)
{
    char start[START_BYTES] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const bool ours =
        read(file, start, sizeof start - 1) > 0 && strncmp(start, columns, strlen(columns)) == 0;
    close(file);
    return ours;
}

static ws_status fail_write(const ws_growing_table *table, int code, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s; free some space or choose another folder",
                   table->path.text, strerror(code));
}

ws_status ws_growing_table_start(ws_growing_table *table, const char *path, const char *header, ws_error *err)
{
    if (table->started)
        return WS_OK;
    WS_TRY(ws_file_write(path, header, strlen(header), WS_FILE_REMAKEABLE, err));
    table->path = ws_path_of("%s", path);
    table->bytes = (off_t)strlen(header);
    table->file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    table->started = table->file >= 0;
    return table->started ? WS_OK : fail_write(table, errno, err);
}

ws_status ws_growing_table_add(ws_growing_table *table, ws_buffer *lines, ws_error *err)
{
    ws_status status = ws_buffer_close(lines, WS_OK, err);
    for (size_t done = 0; status == WS_OK && done < lines->size;) {
        const ssize_t written = write(table->file, lines->bytes + done, lines->size - done);
        const int code = errno;
        if (written < 0)
            status = fail_write(table, ftruncate(table->file, table->bytes) ? errno : code, err);
        done += (size_t)written;
    }
    table->bytes += status == WS_OK ? (off_t)lines->size : 0;
    free(lines->bytes);
    return status;
}

ws_status ws_growing_table_close(ws_growing_table *table, ws_status status, ws_error *err)
{
    const bool failed = table->started && close(table->file) != 0;
    table->started = false;
    return failed && status == WS_OK ? fail_write(table, errno, err) : status;
}

void ws_put_path(FILE *line, const char *path)
{
    char safe[WS_TEXT_BYTES];
    safe[0] = '.';
    safe[1] = '/';
    const size_t guard = strchr("=+-@ ", path[0]) ? 2 : 0;
    ws_text_printable(path, safe + guard, sizeof safe - guard);
    csv_fwrite(line, safe, strlen(safe));
}

void ws_put_picture(FILE *line, const ws_input *input, int64_t frame)
{
    ws_put_path(line, strcmp(input->path, "-") == 0 ? WS_STDIN_NAME : input->path);
    fputc(',', line);
    if (input->video)
        fprintf(line, "%" PRId64, frame);
    fputc(',', line);
}

void ws_put_measured(FILE *line, double value, int digits)
{
    fputc(',', line);
    if (!isnan(value))
        fprintf(line, "%.*g", digits, value);
}
