pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(fuse3 REQUIRED IMPORTED_TARGET fuse3)

folder(sim sim tune)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} server client sim PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
