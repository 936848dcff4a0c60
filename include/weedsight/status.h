/* How every Weedsight call reports failure. The library never prints or exits. */
#ifndef WEEDSIGHT_STATUS_H
#define WEEDSIGHT_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ws_status {
    WS_OK = 0,
    WS_ERR_ARGUMENT,    /* the caller asked for something impossible */
    WS_ERR_IO,          /* a file could not be read or written */
    WS_ERR_FORMAT,      /* damaged or inconsistent input */
    WS_ERR_UNSUPPORTED, /* valid input that this build cannot handle */
    WS_ERR_MEMORY,
    WS_ERR_INTERRUPTED /* stopped on request */
} ws_status;

/* Filled on failure only. Pass NULL if the status is enough. */
typedef struct ws_error {
    ws_status status;
    char message[1024]; /* one line: the file, the cause and, where there is one, the remedy */
} ws_error;

#ifdef __cplusplus
}
#endif

#endif
