# The ambi command. It holds what it needs of the library, so it can be copied to a host by itself.

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(ambi_command ${command_sources})
target_link_libraries(ambi_command PRIVATE ambi_static ambi_internal)
set_target_properties(ambi_command PROPERTIES OUTPUT_NAME ambi
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Where the plug-ins are, seen from the installed command.
if(SKBUILD)
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(folders ../lib/${python}/site-packages/ambi ../lib64/${python}/site-packages/ambi
              ../lib/${python}/dist-packages/ambi)
  install(TARGETS ambi_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  file(RELATIVE_PATH folders ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
endif()
list(JOIN folders "\",\"" folders)
set_property(SOURCE cli/main.c PROPERTY COMPILE_DEFINITIONS AMBI_PLUGIN_FOLDERS="${folders}")

foreach(plugin IN LISTS AMBI_PLUGINS)
  add_dependencies(ambi_command ${plugin})
  add_custom_command(TARGET ambi_command POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                     $<TARGET_FILE:${plugin}> ${PROJECT_BINARY_DIR}/bin/$<TARGET_FILE_NAME:${plugin}>)
endforeach()
