# These see only the public headers, as a user's program does.
foreach(example cover sprayer)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE libweedsight)
endforeach()
