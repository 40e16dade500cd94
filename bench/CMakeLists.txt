add_executable(simulate simulate.c)
target_link_libraries(simulate sim)

add_executable(transfer transfer.c)
target_link_libraries(transfer measure)
