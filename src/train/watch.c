#include "train/watch.h"

#include <stdarg.h>
#include <stdio.h>

void ws_watch_progress(const ws_watch *watch, double fraction, const char *format, ...)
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

void ws_watch_note(const ws_watch *watch, const char *format, ...)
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

bool ws_watch_stopped(const ws_watch *watch)
{
    return watch && watch->stop && *watch->stop;
}
