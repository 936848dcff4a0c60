#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/c_locale.h"

void ws_error_set(ws_error *err, ws_status status, const char *format, ...)
{
    WS_IN_C_LOCALE;
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->status = status;
}

void ws_error_prefix(ws_error *err, const char *format, ...)
{
    WS_IN_C_LOCALE;
    if (!err)
        return;
    const ws_error cause = *err;
    char context[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    ws_error_set(err, cause.status, "%s: %s", context, cause.message);
}
