#include "base/progress.h"

#include <stdarg.h>
#include <stdio.h>

void ws_progress_show(const ws_progress *watch, double fraction, const char *format, ...)
{
    if (!watch || !watch->progress)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    watch->progress(fraction, text);
}

void ws_progress_note(const ws_progress *watch, const char *format, ...)
{
    if (!watch || !watch->note)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    watch->note(text);
}

bool ws_progress_stopped(const ws_progress *watch)
{
    return watch && watch->stop && *watch->stop;
}
