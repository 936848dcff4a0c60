# Sees only the public headers, as a user's program does.
add_executable(cover cover.c)
target_link_libraries(cover PRIVATE libweedsight)
