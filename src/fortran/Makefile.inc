# The module is installed as source, since a compiled one serves only one compiler.
pkginclude_HEADERS += src/fortran/rankhop.f90
dist_examples_DATA += src/examples/CMakeLists.txt src/examples/epoch.f90
