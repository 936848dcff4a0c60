#ifndef WS_BASE_EMBED_H
#define WS_BASE_EMBED_H

/* Puts a file among the read-only data, as `const uint8_t NAME[]` and `const uint32_t NAME_bytes`. */
#define WS_EMBED(name, path)                                                                                 \
    __asm__(".pushsection .rodata\n"                                                                         \
            ".global " #name ", " #name "_bytes\n"                                                           \
            ".hidden " #name ", " #name "_bytes\n"                                                           \
            ".balign 4\n" #name "_bytes: .4byte 1f - " #name "\n" #name ": .incbin \"" path "\"\n"           \
            "1:\n"                                                                                           \
            ".popsection\n")

#endif
