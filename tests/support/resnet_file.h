/* A safetensors file of a ResNet-18 that is 4 channels wide, with random weights. */
#ifndef WS_TESTS_RESNET_FILE_H
#define WS_TESTS_RESNET_FILE_H

/* `changes` is a JSON object whose entries are merged into the header; null removes one. */
void resnet_file_write(const char *path, const char *changes);

#endif
