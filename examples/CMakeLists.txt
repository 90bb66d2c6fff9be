# Also a project of its own, against an installed expfam.
cmake_minimum_required(VERSION 3.24)
project(expfam_examples LANGUAGES CXX)
if(NOT TARGET expfam::expfam)
  find_package(expfam REQUIRED)
endif()

enable_testing()
function(add_example name expected)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE expfam::expfam)
  add_test(NAME example.${name} COMMAND ${name})
  set_tests_properties(example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

add_example(million_rows "x1 +0\\.(49|50)")
add_example(score_rows "Expected weeds: 7\\.503")
add_example(distributions "BIC\ngamma ")
add_example(own_family "mean 2\\.5,.*\nr +0\\.(59|60).*setting\\[school\\] +1\\.3863") # 1 / (1 - r); log(4 / 1)
