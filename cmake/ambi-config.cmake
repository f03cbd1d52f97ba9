# find_package(ambi) gives the targets ambi::ambi, which is shared, and ambi::static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/ambi-targets.cmake)
