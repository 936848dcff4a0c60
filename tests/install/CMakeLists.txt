# A user's project, which scripts/test-install builds against the installed library.
cmake_minimum_required(VERSION 3.20)
project(cover C)
find_package(weedsight 0.2 REQUIRED)
add_executable(cover ${SOURCE})
target_link_libraries(cover PRIVATE weedsight::weedsight)
