/* The default model, as read-only data in the library. The build names the file. */
#ifdef WS_BUILTIN_MODEL
#define MODEL_BYTES ".incbin \"" WS_BUILTIN_MODEL "\"\n"
#else
#define MODEL_BYTES ""
#endif

__asm__(".pushsection .rodata\n"
        ".global ws_builtin_model, ws_builtin_model_bytes\n"
        ".hidden ws_builtin_model, ws_builtin_model_bytes\n"
        ".balign 4\n"
        "ws_builtin_model_bytes: .4byte 1f - ws_builtin_model\n"
        "ws_builtin_model:\n" MODEL_BYTES "1:\n"
        ".popsection\n");
