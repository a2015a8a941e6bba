# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(rankhop_examples C Fortran)

find_package(rankhop 1.0 REQUIRED)
add_executable(loader loader.c)
target_link_libraries(loader rankhop::rankhop)

find_package(MPI REQUIRED COMPONENTS Fortran)
add_executable(epoch epoch.f90 ${rankhop_FORTRAN_SOURCE})
target_link_libraries(epoch rankhop::rankhop MPI::MPI_Fortran)
