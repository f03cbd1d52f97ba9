# The extension module ambi._native, which holds the whole library.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB_RECURSE native_sources CONFIGURE_DEPENDS python/native/*.c)
Python_add_library(_native MODULE WITH_SOABI ${native_sources})
target_include_directories(_native PRIVATE python)
target_link_libraries(_native PRIVATE ambi_static ambi_internal)
target_link_options(_native PRIVATE -Wl,--exclude-libs,ALL)

if(AMBI_PLUGINS)
  add_dependencies(_native ${AMBI_PLUGINS})
endif()

if(SKBUILD)
  install(TARGETS _native ${AMBI_PLUGINS} DESTINATION ambi)
else()
  # A development build puts the module beside the package's sources, to be used in place.
  set(AMBI_MODULE_DIR ${PROJECT_SOURCE_DIR}/python/ambi CACHE PATH "Where ambi._native is built")
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${AMBI_MODULE_DIR})
  foreach(plugin IN LISTS AMBI_PLUGINS)
    add_custom_command(TARGET _native POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                       $<TARGET_FILE:${plugin}> ${AMBI_MODULE_DIR}/$<TARGET_FILE_NAME:${plugin}>)
  endforeach()
endif()
