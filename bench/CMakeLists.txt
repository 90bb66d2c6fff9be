find_package(benchmark REQUIRED)
add_executable(expfam_bench EXCLUDE_FROM_ALL passes.cc)
target_link_libraries(expfam_bench PRIVATE expfam expfam_internal benchmark::benchmark)

add_executable(expfam_special special.cc)
target_link_libraries(expfam_special PRIVATE expfam expfam_internal)

add_executable(expfam_read EXCLUDE_FROM_ALL read.cc)
target_link_libraries(expfam_read PRIVATE expfam)

add_executable(expfam_library EXCLUDE_FROM_ALL library.cc)
target_link_libraries(expfam_library PRIVATE expfam expfam_internal)
