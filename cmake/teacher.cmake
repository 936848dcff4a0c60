# Installs the pretrained network that `teach` needs, for a computer that cannot download it.
file(READ src/nets/dinov2.c source)
string(REGEX MATCH "\"(facebook/[^\"]+)\",[ \n]*\"([0-9a-f]+)\"" found "${source}")
set(repository ${CMAKE_MATCH_1})
set(sha256 ${CMAKE_MATCH_2})

set(hub "$ENV{HF_ENDPOINT}")
if(NOT hub)
  set(hub https://huggingface.co)
endif()
file(DOWNLOAD ${hub}/${repository}/resolve/main/model.safetensors ${staged}/model.safetensors EXPECTED_HASH SHA256=${sha256})
install(FILES ${staged}/model.safetensors packaging/dinov2-notice.txt DESTINATION ${data}/weedsight/pretrained/${repository})
